package wired;

import java.beans.EventHandler;

/** The `Class` argument is the listener's type, but the named method belongs to the target. */
public class Wired {
    public void refresh() {} // reflection
    void unused() {} // dead

    public static void main(String[] words) {
        EventHandler.create(Runnable.class, new Wired(), "refresh").run();
    }
}
