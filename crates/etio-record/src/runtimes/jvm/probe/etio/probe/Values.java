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
 * Bounded copies of values, numbered by their content.
 *
 * <p>Nothing here runs the project's code. So an object is read by its fields, and a method is only
 * called on those classes of the JDK that cannot hand the call on.
 */
final class Values {
    private static final int MAX_TEXT = 2000;
    /** It begins the label of a key that is no text. */
    private static final String NO_TEXT = "\ue000";
    /** How many items a container keeps, by the number of levels that may follow below it. */
    private static final int[] MAX_ITEMS = {0, 8, 32};
    private static final int MAX_FIELDS = 48;
    private static final Set<String> LITERALS = names(
            "java.lang.", "Byte Double Float Integer Long Short");
    private static final Set<String> TEXTS = names("java.lang.", "Character String StringBuffer StringBuilder");
    private static final Set<String> CONTAINERS = names(
            "java.util.",
            "ArrayDeque ArrayList Arrays$ArrayList Collections$EmptyList Collections$EmptyMap "
                    + "Collections$EmptySet Collections$SingletonList HashMap HashSet ImmutableCollections$List12 "
                    + "ImmutableCollections$ListN LinkedHashMap LinkedHashSet LinkedList Stack TreeMap Vector");

    static {
        LITERALS.addAll(names("java.math.", "BigDecimal BigInteger"));
        LITERALS.addAll(names("java.time.", "Duration Instant LocalDate LocalDateTime LocalTime"));
        TEXTS.addAll(Arrays.asList("java.io.StringWriter", "java.util.regex.Pattern"));
    }

    /** As JSON, each with its number. */
    final Map<String, Integer> entries = new LinkedHashMap<>();
    /** About how many values have been looked at. */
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

    int copy(Object value) {
        return copy(value, MAX_ITEMS.length - 1);
    }

    private int copy(Object value, int depth) {
        work++;
        boolean isScalar = value == null || value instanceof String || value instanceof Integer
                || value instanceof Boolean || value instanceof Character;
        Integer known = isScalar ? scalars.get(value) : null;
        int number = known == null ? copyAnew(value, depth) : known;
        if (isScalar && known == null) {
            scalars.put(value, number);
        }
        return number;
    }

    private int copyAnew(Object value, int depth) {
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
            return add("tuple", "Optional", item("", ((Optional<?>) value).orElse(null), Math.max(0, depth - 1)), "");
        } else if (type.isArray()) {
            return array(value, depth);
        } else if (CONTAINERS.contains(type.getName())) {
            return value instanceof Map ? map((Map<?, ?>) value, depth) : collection((Collection<?>) value, depth);
        }
        return object(value, depth);
    }

    private int add(String form, String text, String items, String rest) {
        StringBuilder entry = Report.quote(new StringBuilder("[\"").append(form).append("\","), text);
        String key = entry.append(",[").append(items).append("],\"").append(rest).append("\"]").toString();
        work += key.length() >> 4;
        entries.putIfAbsent(key, entries.size());
        return entries.get(key);
    }

    private String item(String label, Object value, int depth) {
        return Report.quote(new StringBuilder("["), label).append(',').append(copy(value, depth)).append(']').toString();
    }

    private int text(String text) {
        work += text.length() >> 6;
        boolean isLong = text.length() > MAX_TEXT;
        return add("text", cut(text), "", isLong ? text.length() + " " + text.hashCode() : "");
    }

    private static String cut(String text) {
        return text.substring(0, Math.min(text.length(), MAX_TEXT));
    }

    /** The class of a lambda has an address in its name. */
    private static String nameOf(Class<?> type) {
        String name = type.getName().substring(type.getName().lastIndexOf('.') + 1);
        return name.contains("$$") ? name.substring(0, name.indexOf("$$")) + "$$" : name;
    }

    /** Null where the class works its message out itself. */
    private static String messageOf(Throwable error) {
        try {
            boolean isPlain = error.getClass().getMethod("getMessage").getDeclaringClass() == Throwable.class;
            return isPlain ? error.getMessage() : null;
        } catch (NoSuchMethodException | LinkageError unknown) {
            return null;
        }
    }

    private int container(String form, List<String> items, int length) {
        return add(form, "", String.join(",", items), length > items.size() ? String.valueOf(length) : "");
    }

    private int array(Object array, int depth) {
        List<String> items = new ArrayList<>();
        for (int at = 0; at < Math.min(Array.getLength(array), MAX_ITEMS[depth]); at++) {
            items.add(item("", Array.get(array, at), depth - 1));
        }
        return container("list", items, Array.getLength(array));
    }

    private int collection(Collection<?> collection, int depth) {
        boolean isSet = collection.getClass() == HashSet.class;
        // Which of its items come first is chance, so it is all or none.
        int room = isSet && collection.size() > MAX_ITEMS[depth] ? 0 : MAX_ITEMS[depth];
        List<String> items = new ArrayList<>();
        for (Iterator<?> each = collection.iterator(); items.size() < room && each.hasNext(); ) {
            items.add(item("", each.next(), depth - 1));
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
            return NO_TEXT + cut(String.valueOf(key));
        } else if (TEXTS.contains(key.getClass().getName())) {
            return cut(String.valueOf(key));
        } else if (key instanceof Enum) {
            return NO_TEXT + ((Enum<?>) key).name();
        }
        return NO_TEXT + "<" + nameOf(key instanceof Class ? (Class<?>) key : key.getClass()) + ">";
    }

    private int object(Object object, int depth) {
        List<String> items = new ArrayList<>();
        try {
            for (Field field : depth == 0 ? new ArrayList<Field>() : fieldsOf(object.getClass())) {
                items.add(item(field.getName(), field.get(object), depth - 1));
            }
        } catch (IllegalAccessException closed) {
            items.clear();
        }
        return add("object", nameOf(object.getClass()), String.join(",", items), items.isEmpty() ? "fields" : "");
    }

    /** Without those of the JDK's own classes, which are closed to reflection or would print a warning. */
    private List<Field> fieldsOf(Class<?> type) {
        List<Field> found = fields.get(type);
        if (found != null) {
            return found;
        }
        found = new ArrayList<>();
        fields.put(type, found);
        try {
            for (Class<?> own = type; isOpen(own); own = own.getSuperclass()) {
                for (Field field : own.getDeclaredFields()) {
                    if (!Modifier.isStatic(field.getModifiers()) && !field.isSynthetic() && found.size() < MAX_FIELDS) {
                        field.setAccessible(true);
                        found.add(field);
                    }
                }
            }
        } catch (RuntimeException | LinkageError closed) {
            // A module keeps its fields to itself, or the class of one is missing.
        }
        return found;
    }

    private static boolean isOpen(Class<?> type) {
        ClassLoader loader = type == null ? null : type.getClassLoader();
        return loader != null && loader != ClassLoader.getSystemClassLoader().getParent();
    }
}
