package etio.probe;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.util.concurrent.locks.LockSupport;

/** A pair of named pipes to etio, which rewrites classes. */
final class Desk {
    private static final long PATIENCE_NANOS = 30_000_000_000L;

    /** Unlike a process id, it is never used again. */
    final String process;
    private final DataOutputStream requests;
    private final DataInputStream replies;

    Desk(File directory) throws IOException {
        long began = System.nanoTime();
        process = "jvm-" + processId() + "-" + Long.toHexString(began);
        // Opened for writing alone, a pipe with no reader would block for ever.
        try (RandomAccessFile bell = new RandomAccessFile(new File(directory, "desk"), "rw")) {
            bell.write(("jvm " + process + "\n").getBytes("UTF-8"));
        }
        File out = new File(directory, process + ".requests");
        while (!out.exists()) {
            if (System.nanoTime() - began > PATIENCE_NANOS) {
                throw new IOException("etio does not answer");
            }
            LockSupport.parkNanos(200_000);
        }
        requests = new DataOutputStream(new BufferedOutputStream(new FileOutputStream(out)));
        File in = new File(directory, process + ".replies");
        replies = new DataInputStream(new BufferedInputStream(new FileInputStream(in)));
    }

    private static String processId() throws IOException {
        File self = new File("/proc/self");
        return self.exists()
                ? self.getCanonicalFile().getName()
                : java.lang.management.ManagementFactory.getRuntimeMXBean().getName().split("@")[0];
    }

    /** Null if the class stays as it is. */
    synchronized byte[] rewrite(String name, String place, byte[] bytes) throws IOException {
        for (byte[] part : new byte[][] {name.getBytes("UTF-8"), place.getBytes("UTF-8"), bytes}) {
            requests.writeInt(part.length);
            requests.write(part);
        }
        requests.flush();
        byte[] rewritten = new byte[replies.readInt()];
        replies.readFully(rewritten);
        return rewritten.length == 0 ? null : rewritten;
    }
}
