package linking;

public class Linking {
    static class Base {
        void work() {} // dispatch
        void unused() {} // dead
    }

    static class Derived extends Base {
        void work() {}
    }

    static class Never extends Base {
        void work() {} // dead
    }

    public static void main(String[] words) {
        Base base = new Derived();
        base.work();
    }
}
