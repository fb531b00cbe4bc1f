package events;

import java.util.logging.*;

public class Events {
    static class Model extends javax.swing.DefaultButtonModel {
        public boolean isEnabled() { return true; } // callback
        void unused() {} // dead
    }

    static class Never implements Runnable {
        public void run() {} // compilation
    }

    public static class Layout extends Formatter {
        public Layout() {} // configuration
        public String format(LogRecord record) { return ""; } // callback
    }

    public static void main(String[] words) {
        new Model().setArmed(true);
    }
}
