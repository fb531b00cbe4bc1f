package beans;

import java.beans.*;

public class Beans {
    public static class Bean {
        public String getName() { return helper(); } // reflection
        private String helper() { return ""; } // caller
        private void unused() {} // dead
    }

    public static class Other {
        public String getName() { return ""; } // dead
    }

    public static void main(String[] words) throws Exception {
        new Other();
        for (PropertyDescriptor it : Introspector.getBeanInfo(Bean.class).getPropertyDescriptors()) {
            it.getReadMethod().invoke(new Bean());
        }
    }
}
