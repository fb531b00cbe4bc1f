package scripted;

public class Scripted {
    static void alias() {} // configuration
    static void unused() {} // dead

    public static void main(String[] words) {
        System.out.println("CREATE ALIAS a FOR 'scripted.Scripted.alias'");
    }
}
