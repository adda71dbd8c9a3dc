package frameperf.rewrite;

import java.io.BufferedOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.zip.CRC32;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

/** Where rewritten files go: a jar, or a folder. */
interface Output extends Closeable {
    /** Writes a file or a folder with the name, time and compression of {@code like}. */
    void write(ZipEntry like, byte[] bytes) throws IOException;

    /** Says that all went well. Closing without this leaves no half jar behind. */
    void finish() throws IOException;

    static Output at(Path path) throws IOException {
        return path.toString().endsWith(".jar") ? new Jar(path) : new Folder(path);
    }

    /** Appears under its name only when it is whole. */
    final class Jar implements Output {
        private final Path path;
        private final Path partial;
        private final ZipOutputStream zip;

        Jar(Path path) throws IOException {
            this.path = path;
            partial = path.resolveSibling(path.getFileName() + ".partial");
            Files.createDirectories(path.toAbsolutePath().getParent());
            zip = new ZipOutputStream(new BufferedOutputStream(Files.newOutputStream(partial)));
        }

        @Override
        public void write(ZipEntry like, byte[] bytes) throws IOException {
            ZipEntry entry = new ZipEntry(like.getName());
            entry.setTime(like.getTime());
            // Some launchers can read a jar inside a jar only if it is not compressed.
            if (like.getMethod() == ZipEntry.STORED) {
                CRC32 sum = new CRC32();
                sum.update(bytes);
                entry.setMethod(ZipEntry.STORED);
                entry.setSize(bytes.length);
                entry.setCrc(sum.getValue());
            }
            zip.putNextEntry(entry);
            zip.write(bytes);
        }

        @Override
        public void finish() throws IOException {
            zip.close();
            Files.move(partial, path, StandardCopyOption.ATOMIC_MOVE);
        }

        @Override
        public void close() throws IOException {
            try {
                zip.close();
            } finally {
                Files.deleteIfExists(partial);
            }
        }
    }

    /** Keeps the files that it has already, unless they are written again. */
    final class Folder implements Output {
        private final Path root;

        Folder(Path path) throws IOException {
            root = Files.createDirectories(path).toRealPath();
        }

        @Override
        public void write(ZipEntry like, byte[] bytes) throws IOException {
            Path file = root.resolve(like.getName()).normalize();
            if (!file.startsWith(root)) {
                throw new IOException(like.getName() + " would land outside " + root);
            }
            if (!like.isDirectory()) {
                Files.createDirectories(file.getParent());
                Files.write(file, bytes);
            }
        }

        @Override
        public void finish() { }

        @Override
        public void close() { }
    }
}
