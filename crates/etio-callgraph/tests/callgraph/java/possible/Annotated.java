package annotated;

import framework.Framework.*;

public class Annotated {
    @Managed(factory = Factory.class, init = "open")
    static class Service {
        void serve() {} // annotation
        private void open() {} // annotation
        private void unused() {} // dead
    }

    static class Factory {
        Factory() {} // annotation
    }

    static class Reply {
        public int getSize() { return 0; } // annotation
        public void unused() {} // dead
    }

    @Managed static java.util.List<Reply> replies() { return null; } // annotation
    @Managed private static void scheduled() {} // annotation
    @Noted static void noted() {} // dead
    @Deprecated static void old() {} // dead

    public static void main(String[] words) {}
}
