package frameperf.rewrite;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashSet;
import java.util.Iterator;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipException;
import java.util.zip.ZipFile;

/** Copies jars and class folders to one output, and hooks their classes on the way. */
final class Copier {
    private static final Pattern SIGNATURE = Pattern.compile("(?i)META-INF/[^/]+\\.(SF|RSA|DSA|EC)");
    /** Nearly every jar has its own of these. */
    private static final Pattern USUAL_REPEAT = Pattern.compile("META-INF/MANIFEST\\.MF|.*module-info\\.class|.*/");
    private static final int LARGEST_FILE = 1 << 30;

    private final Rewriter rewriter;
    private final Output output;
    private final Set<String> written = new HashSet<>();
    private int repeats;
    private String firstRepeat;
    private boolean wasSigned;

    Copier(Rewriter rewriter, Output output) {
        this.rewriter = rewriter;
        this.output = output;
    }

    void copy(Path input) throws IOException {
        if (Files.isDirectory(input)) {
            copyFolder(input.toRealPath());
            return;
        }
        try (ZipFile jar = new ZipFile(input.toFile())) {
            for (ZipEntry entry : Collections.list(jar.entries())) {
                try (InputStream stream = jar.getInputStream(entry)) {
                    copyFile(entry, stream);
                }
            }
        } catch (ZipException error) {
            throw new IOException(input + " is no sound jar (" + error.getMessage() + ")", error);
        }
    }

    void warnOfOmissions() {
        if (wasSigned) {
            Rewriter.warn("the signature is left out, since it would no longer fit");
        }
        if (repeats > 0) {
            Rewriter.warn(repeats + " files, such as " + firstRepeat
                    + ", are in several inputs; the first of each is kept");
        }
    }

    private void copyFolder(Path root) throws IOException {
        try (Stream<Path> files = Files.walk(root)) {
            for (Iterator<Path> all = files.filter(Files::isRegularFile).sorted().iterator(); all.hasNext();) {
                Path file = all.next();
                String separator = file.getFileSystem().getSeparator();
                ZipEntry entry = new ZipEntry(root.relativize(file).toString().replace(separator, "/"));
                entry.setTime(Files.getLastModifiedTime(file).toMillis());
                try (InputStream stream = Files.newInputStream(file)) {
                    copyFile(entry, stream);
                }
            }
        }
    }

    private void copyFile(ZipEntry entry, InputStream stream) throws IOException {
        String name = entry.getName();
        if (SIGNATURE.matcher(name).matches()) {
            wasSigned = true;
        } else if (written.add(name)) {
            byte[] bytes = readAll(name, stream);
            output.write(entry, name.endsWith(".class") ? rewriter.rewrite(name, bytes) : bytes);
        } else if (!USUAL_REPEAT.matcher(name).matches() && repeats++ == 0) {
            firstRepeat = name;
        }
    }

    private static byte[] readAll(String name, InputStream stream) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        byte[] part = new byte[1 << 14];
        for (int length = stream.read(part); length >= 0; length = stream.read(part)) {
            if (bytes.size() + length > LARGEST_FILE) {
                throw new IOException(name + " is larger than 1 GB");
            }
            bytes.write(part, 0, length);
        }
        return bytes.toByteArray();
    }
}
