package shop;

import java.util.ArrayList;
import java.util.List;

/**
 * Maze ROUNDS: in each round, the thread roomK spends 40 ms in the methods whose names begin so,
 * and in no other room's. R8 inlines them all into Walker.walk, but for room6Edge and room7Mix,
 * which ART inlines.
 */
public final class Maze {
    static int[] cells = new int[4000];
    static final List<Integer> KEYS = new ArrayList<>();
    static long total;

    abstract static class Tile {
        int[] edges = {1, 2, 3, 4};

        abstract int room6Edge(int index);
    }

    static final class Square extends Tile {
        int room6Edge(int index) {
            return edges[index % 3] / edges[index & 3] + edges[index % 4];
        }
    }

    static final class Round extends Tile {
        int room6Edge(int index) {
            return edges[0] + index;
        }
    }

    // ART drops its checks, which leaves only the loop's own stack map.
    static void room0Unchecked(int[] data) {
        for (int i = 0; i < data.length; i++) data[i] = data[i] * 31 + i;
    }

    static void room1Checked(int[] data) {
        for (int i = 0; i < 4000; i++) room1Swap(data, i * 7 % 4000);
    }

    static void room1Swap(int[] data, int index) {
        data[index] ^= data[index / 2] + data[index / 3];
    }

    static void room2Nested(int[] data) {
        for (int row = 0; row < data.length / 100; row++) {
            for (int column = 0; column < 100; column++) data[row * 100 + column] += row ^ column;
        }
    }

    static void room3Switch(int[] data) {
        for (int i = 0; i < data.length; i++) {
            switch (i % 12) {
                case 0:
                    data[1] += i;
                    break;
                case 1:
                    data[2] ^= i;
                    break;
                case 2:
                    data[3] -= i;
                    break;
                case 3:
                    data[4] *= i;
                    break;
                case 4:
                    data[5] |= i;
                    break;
                case 5:
                    data[6] &= i;
                    break;
                case 6:
                    data[7] >>= 1;
                    break;
                case 7:
                    data[8] <<= 1;
                    break;
                case 8:
                    data[9] += 9;
                    break;
                default:
                    data[i] = 1;
            }
        }
    }

    // Nothing in its loop can throw, so R8 keeps no position there.
    static void room4Floats(int[] data) {
        double sum = data[0];
        for (int i = 0; i < 20000; i++) sum = sum * 0.37 + i;
        total += (long) sum;
    }

    static void room5Library() {
        for (int i = 0; i < 200; i++) KEYS.add(i);
        for (Integer key : KEYS) total += key.hashCode();
        KEYS.clear();
    }

    static void room6Virtual(Tile tile) {
        for (int i = 0; i < 4000; i++) total += tile.room6Edge(i);
    }

    static void room7Static(int[] data) {
        for (int i = 0; i < 4000; i++) total += room7Mix(data, i);
    }

    static int room7Mix(int[] data, int index) {
        return data[index / 5] % 77 + data[index / 7];
    }

    static final class Walker {
        final Tile[] tiles = {new Square(), new Round()};

        void walk(int room) {
            int[] data = cells;
            for (long end = Frames.cpuMillis() + 40; Frames.cpuMillis() < end; ) {
                if (room == 0) room0Unchecked(data);
                if (room == 1) room1Checked(data);
                if (room == 2) room2Nested(data);
                if (room == 3) room3Switch(data);
                if (room == 4) room4Floats(data);
                if (room == 5) room5Library();
                if (room == 6) room6Virtual(tiles[0]);
                if (room == 7) room7Static(data);
            }
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        Walker walker = new Walker();
        for (int visit = 0; visit < 8 * Integer.parseInt(arguments[0]); visit++) {
            int room = visit % 8;
            Thread thread = new Thread(() -> walker.walk(room), "room" + room);
            thread.start();
            thread.join();
        }
        System.out.println(total);
    }
}
