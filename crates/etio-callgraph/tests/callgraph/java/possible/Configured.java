package configured;

public class Configured {
    static class Service {
        public void setName(String name) {} // configuration
        private void open() {} // configuration
        private void unused() {} // dead
    }

    static class Spelt {
        Spelt() {} // configuration
        void unused() {} // dead
    }

    public static void main(String[] words) {
        System.setProperty("handler", "configured.Configured$Spelt");
    }
}
