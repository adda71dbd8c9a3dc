package shop;

import java.util.function.IntConsumer;

/**
 * Shop FRAMES: each frame takes 4 ms. Of every 20, the 10th spends 60 ms more in Photos.decode,
 * which R8 inlines, and the 20th in Catalog.parse, which it only renames.
 */
public final class Shop {
    static final int[] DATA = new int[20000];

    interface Source {
        void parse(int millis);

        void note(String text);
    }

    static final class Catalog implements Source {
        public void parse(int millis) {
            for (long end = Frames.cpuMillis() + millis; Frames.cpuMillis() < end; ) {
                for (int i = 1; i < DATA.length; i++) DATA[i] += DATA[i - 1] * 3;
            }
        }

        public void note(String text) {
            DATA[0] += text.length();
        }
    }

    static final class Reviews implements Source {
        public void parse(int millis) {
            DATA[1] += millis;
        }

        public void note(String text) {
            DATA[2] += text.hashCode();
        }
    }

    static final class Photos {
        static void decode(int millis) {
            for (long end = Frames.cpuMillis() + millis; Frames.cpuMillis() < end; ) unpackRows();
        }

        static void unpackRows() {
            for (int i = 1; i < DATA.length; i++) DATA[i] ^= DATA[i - 1] >> 3;
        }
    }

    static final class Screen {
        final Source[] sources = {new Catalog(), new Reviews()};
        final IntConsumer[] painters = {
            color -> {
                for (int i = 0; i < DATA.length; i++) DATA[i] += color;
            },
            color -> {
                for (int i = 0; i < DATA.length; i += 2) DATA[i] *= color;
            },
        };

        void draw(int frame) {
            for (long end = Frames.cpuMillis() + 4; Frames.cpuMillis() < end; ) {
                for (IntConsumer painter : painters) painter.accept(frame);
            }
            if (frame % 20 == 9) Photos.decode(60);
            for (Source source : sources) {
                source.note("frame");
                if (frame % 20 == 19) source.parse(60);
            }
        }
    }

    public static void main(String[] arguments) {
        Screen screen = new Screen();
        int frames = Integer.parseInt(arguments[0]);
        for (int frame = 0; frame < frames; frame++) {
            Frames.begin();
            screen.draw(frame);
            Frames.end();
        }
    }
}
