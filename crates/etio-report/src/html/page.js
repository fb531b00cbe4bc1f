"use strict";

const MORE_ROWS = 200;
const MOST_FOUND = 12;

document.getElementById("theme").addEventListener("click", () => {
  const style = document.documentElement.style;
  const isDark = style.colorScheme
    ? style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
});

/** Text only ever gets in as text. */
function element(name, className, ...children) {
  const made = document.createElement(name);
  made.className = className;
  made.append(...children);
  return made;
}

function wordsOf(input) {
  return input ? input.value.toLowerCase().split(/\s+/) : [];
}

function enliven(table) {
  const [body, input, status, more] = ["tbody", "input", "[role=status]", ".more"].map((it) =>
    table.querySelector(it),
  );
  const rows = [...body.rows, ...(table.querySelector("template")?.content.children ?? [])];
  const texts = new Map();
  const textOf = (row) => {
    if (!texts.has(row)) {
      texts.set(row, Array.from(row.cells, (cell) => cell.textContent.toLowerCase()).join(" "));
    }
    return texts.get(row);
  };
  let room = body.rows.length;

  function show() {
    const words = wordsOf(input);
    const fitting = rows.filter((row) => words.every((word) => textOf(row).includes(word)));
    body.replaceChildren(...fitting.slice(0, room));
    if (more) {
      status.textContent = `${body.rows.length} of ${fitting.length}`;
      more.hidden = fitting.length <= room;
    }
  }

  input?.addEventListener("input", show);
  more?.addEventListener("click", () => {
    room += MORE_ROWS;
    show();
  });
  const heads = table.querySelectorAll("th");
  heads.forEach((head, column) =>
    head.firstChild.addEventListener("click", () => {
      const sign = head.ariaSort === "ascending" ? -1 : 1;
      heads.forEach((other) => (other.ariaSort = null));
      head.ariaSort = sign > 0 ? "ascending" : "descending";
      const compare = head.matches(".figure")
        ? (a, b) => (parseFloat(a) || 0) - (parseFloat(b) || 0)
        : new Intl.Collator(undefined, { numeric: true }).compare;
      const keys = new Map(rows.map((row) => [row, row.cells[column].textContent]));
      rows.sort((a, b) => sign * compare(keys.get(a), keys.get(b)));
      show();
    }),
  );
}

function explore(explorer) {
  const { names, edges } = JSON.parse(explorer.dataset.graph);
  const [input, found, title, callers, callees] = ["input", ".found", "h3", ".callers", ".callees"].map(
    (it) => explorer.querySelector(it),
  );
  const [outgoing, incoming] = [0, 1].map((end) => Map.groupBy(edges, (edge) => edge[end]));
  const methods = [...new Set([...outgoing.keys(), ...incoming.keys()])];

  function link(method) {
    const button = element("button", "", names[method]);
    button.addEventListener("click", () => {
      open(method);
      title.focus();
    });
    return button;
  }

  function neighbour(method, [, , caption, witness]) {
    if (witness.length === 0) {
      return element("li", "", link(method), element("div", "faint", caption));
    }
    const steps = witness.map((step) => element("li", "", element("code", "", names[step])));
    const way = element("details", "", element("summary", "", caption), element("ol", "steps", ...steps));
    return element("li", "", link(method), way);
  }

  function open(method) {
    found.replaceChildren();
    title.textContent = names[method];
    for (const [list, own, end] of [[callers, incoming, 0], [callees, outgoing, 1]]) {
      const items = (own.get(method) ?? []).map((edge) => neighbour(edge[end], edge));
      list.replaceChildren(...(items.length ? items : [element("li", "faint", "None")]));
    }
  }

  input.addEventListener("input", () => {
    const words = wordsOf(input);
    const fits = (method) => words.every((word) => names[method].toLowerCase().includes(word));
    const items = methods.filter(fits).slice(0, MOST_FOUND).map((it) => element("li", "", link(it)));
    found.replaceChildren(...(items.length ? items : [element("li", "faint", "No such method")]));
  });
  input.addEventListener("keydown", ({ key }) => key === "Enter" && found.querySelector("button")?.click());
  open(methods.find((method) => names[method].includes(".main(")) ?? methods[0]);
}

document.querySelectorAll(".table").forEach(enliven);
document.querySelectorAll(".explorer").forEach(explore);
