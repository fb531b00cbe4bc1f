package etio.probe;

import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Stores snapshots of values, limited in depth and size. Equal snapshots get the same id.
 *
 * <p>This class must never run the project's code. It reads objects through their fields, and calls
 * methods only on JDK classes that cannot delegate to other code.
 */
final class ValueTable {
    private static final int MAX_TEXT_LENGTH = 2000;
    /** The prefix that marks the label of a map key that is not a string. */
    private static final String NON_STRING_KEY = "\ue000";
    /** The maximum number of items kept of a container, indexed by the remaining depth. */
    private static final int[] MAX_ITEMS = {0, 8, 32};
    private static final int MAX_FIELDS = 48;
    private static final Set<String> LITERALS = names(
            "java.lang.", "Byte Double Float Integer Long Short");
    private static final Set<String> TEXTS =
            names("java.lang.", "Character String StringBuffer StringBuilder");
    private static final Set<String> CONTAINERS = names("java.util.",
            "ArrayDeque ArrayList Arrays$ArrayList Collections$EmptyList Collections$EmptyMap "
                    + "Collections$EmptySet Collections$SingletonList HashMap HashSet "
                      + "ImmutableCollections$List12 "
                    + "ImmutableCollections$ListN LinkedHashMap LinkedHashSet LinkedList Stack "
                      + "TreeMap Vector");

    static {
        LITERALS.addAll(names("java.math.", "BigDecimal BigInteger"));
        LITERALS.addAll(names("java.time.", "Duration Instant LocalDate LocalDateTime LocalTime"));
        TEXTS.addAll(Arrays.asList("java.io.StringWriter", "java.util.regex.Pattern"));
    }

    /** The id of each snapshot, keyed by its JSON. */
    final Map<String, Integer> entries = new LinkedHashMap<>();
    /** Roughly how many values have been visited, so that the caller can limit the cost. */
    long work;
    private final Map<Object, Integer> scalars = new HashMap<>();
    private final Map<Class<?>, List<Field>> fields = new IdentityHashMap<>();

    private static Set<String> names(String prefix, String list) {
        Set<String> names = new HashSet<>();
        for (String name : list.split(" ")) {
            names.add(prefix + name);
        }
        return names;
    }

    int snapshot(Object value) {
        return snapshot(value, MAX_ITEMS.length - 1);
    }

    private int snapshot(Object value, int depth) {
        work++;
        boolean isScalar = value == null || value instanceof String || value instanceof Integer
                || value instanceof Boolean || value instanceof Character;
        Integer known = isScalar ? scalars.get(value) : null;
        int number = known == null ? newSnapshot(value, depth) : known;
        if (isScalar && known == null) {
            scalars.put(value, number);
        }
        return number;
    }

    private int newSnapshot(Object value, int depth) {
        if (value == null || value instanceof Boolean) {
            return add("word", String.valueOf(value), "", "");
        }
        Class<?> type = value.getClass();
        if (LITERALS.contains(type.getName())) {
            return add("literal", value.toString(), "", "");
        } else if (TEXTS.contains(type.getName())) {
            return text(value.toString());
        } else if (value instanceof char[]) {
            return text(new String((char[]) value));
        } else if (value instanceof Enum) {
            return add("word", ((Enum<?>) value).name(), "", "");
        } else if (value instanceof Class) {
            return add("word", nameOf((Class<?>) value), "", "");
        } else if (value instanceof Throwable) {
            return add("tuple", nameOf(type), item("", messageOf((Throwable) value), 0), "");
        } else if (value instanceof Optional) {
            return add("tuple", "Optional",
                    item("", ((Optional<?>) value).orElse(null), Math.max(0, depth - 1)), "");
        } else if (type.isArray()) {
            return array(value, depth);
        } else if (CONTAINERS.contains(type.getName())) {
            return value instanceof Map
                    ? map((Map < ?, ? >) value, depth) : collection((Collection<?>) value, depth);
        }
        return object(value, depth);
    }

    private int add(String form, String text, String items, String rest) {
        StringBuilder entry =
                Report.quote(new StringBuilder("[\"").append(form).append("\","), text);
        entry.append(",[").append(items).append("],\"").append(rest).append("\"]");
        String key = entry.toString();
        work += key.length() >> 4;
        entries.putIfAbsent(key, entries.size());
        return entries.get(key);
    }

    private String item(String label, Object value, int depth) {
        return Report.quote(new StringBuilder("["), label)
                .append(',')
                .append(snapshot(value, depth))
                .append(']')
                .toString();
    }

    private int text(String text) {
        work += text.length() >> 6;
        boolean isLong = text.length() > MAX_TEXT_LENGTH;
        return add("text", truncate(text), "", isLong ? text.length() + " " + text.hashCode() : "");
    }

    private static String truncate(String text) {
        return text.substring(0, Math.min(text.length(), MAX_TEXT_LENGTH));
    }

    /**
     * The name without its package, and without the address that a lambda's class name contains.
     */
    private static String nameOf(Class<?> type) {
        String name = type.getName().substring(type.getName().lastIndexOf('.') + 1);
        return name.contains("$$") ? name.substring(0, name.indexOf("$$")) + "$$" : name;
    }

    /** The message, or null if the class overrides {@code getMessage}. */
    private static String messageOf(Throwable thrown) {
        try {
            boolean isPlain =
                    thrown.getClass().getMethod("getMessage").getDeclaringClass()
                    == Throwable.class;
            return isPlain ? thrown.getMessage() : null;
        } catch (NoSuchMethodException | LinkageError error) {
            return null;
        }
    }

    private int container(String form, List<String> items, int length) {
        return add(form, "", String.join(",", items),
                length > items.size() ? String.valueOf(length) : "");
    }

    private int array(Object array, int depth) {
        List<String> items = new ArrayList<>();
        for (int index = 0; index < Math.min(Array.getLength(array), MAX_ITEMS[depth]); index++) {
            items.add(item("", Array.get(array, index), depth - 1));
        }
        return container("list", items, Array.getLength(array));
    }

    private int collection(Collection<?> collection, int depth) {
        boolean isSet = collection.getClass() == HashSet.class;
        // The order of a hash set is arbitrary, so keep either all of its items or none.
        int limit = isSet && collection.size() > MAX_ITEMS[depth] ? 0 : MAX_ITEMS[depth];
        List<String> items = new ArrayList<>();
        for (Iterator<?> iterator = collection.iterator();
                items.size() < limit && iterator.hasNext();) {
            items.add(item("", iterator.next(), depth - 1));
        }
        return container(isSet ? "set" : "list", items, collection.size());
    }

    private int map(Map<?, ?> map, int depth) {
        List<String> items = new ArrayList<>();
        for (Map.Entry<?, ?> entry : map.entrySet()) {
            if (items.size() == MAX_ITEMS[depth]) {
                break;
            }
            items.add(item(labelOf(entry.getKey()), entry.getValue(), depth - 1));
        }
        return container("map", items, map.size());
    }

    private static String labelOf(Object key) {
        if (key == null || LITERALS.contains(key.getClass().getName())) {
            return NON_STRING_KEY + truncate(String.valueOf(key));
        } else if (TEXTS.contains(key.getClass().getName())) {
            return truncate(String.valueOf(key));
        } else if (key instanceof Enum) {
            return NON_STRING_KEY + ((Enum<?>) key).name();
        }
        return NON_STRING_KEY + "<" + nameOf(key instanceof Class ? (Class<?>) key : key.getClass())
                + ">";
    }

    private int object(Object object, int depth) {
        List<String> items = new ArrayList<>();
        try {
            for (Field field : depth == 0 ? new ArrayList<Field>() : fieldsOf(object.getClass())) {
                items.add(item(field.getName(), field.get(object), depth - 1));
            }
        } catch (IllegalAccessException error) {
            items.clear();
        }
        return add("object", nameOf(object.getClass()), String.join(",", items),
                items.isEmpty() ? "fields" : "");
    }

    /**
     * The instance fields, except those of JDK classes, where reflection fails or prints a warning.
     */
    private List<Field> fieldsOf(Class<?> type) {
        List<Field> found = fields.get(type);
        if (found != null) {
            return found;
        }
        found = new ArrayList<>();
        fields.put(type, found);
        try {
            for (Class<?> declaring = type; isOpen(declaring);
                    declaring = declaring.getSuperclass()) {
                for (Field field : declaring.getDeclaredFields()) {
                    if (!Modifier.isStatic(field.getModifiers()) && !field.isSynthetic()
                            && found.size() < MAX_FIELDS) {
                        field.setAccessible(true);
                        found.add(field);
                    }
                }
            }
        } catch (RuntimeException | LinkageError error) {
            // A module does not open these fields, or the type of a field cannot be loaded.
        }
        return found;
    }

    private static boolean isOpen(Class<?> type) {
        ClassLoader loader = type == null ? null : type.getClassLoader();
        return loader != null && loader != ClassLoader.getSystemClassLoader().getParent();
    }
}
