
const FIRST_FOUND = 12;

/** Shows one method of a call graph at a time, with its callers and callees. */
function setUpExplorer(explorer) {
  const { methods, edges } = JSON.parse(explorer.dataset.graph);
  const [input, found, title, note, callers, callees] = [
    "input",
    ".found",
    "h3",
    ".note",
    ".callers",
    ".callees",
  ].map((it) => explorer.querySelector(it));
  const [outgoing, incoming] = [0, 1].map((end) => Map.groupBy(edges, (edge) => edge[end]));
  const own = [...methods.keys()].filter((method) => methods[method].qualified);
  const isMain = (method) => methods[method].name.includes(".main(") && outgoing.has(method);
  const first = own.find(isMain) ?? own.find((method) => outgoing.has(method)) ?? own[0];

  function link(method) {
    const made = element("a", "", methods[method].name);
    made.href = `#method=${method}`;
    made.title = methods[method].qualified;
    return made;
  }

  function call([, , caption, via]) {
    if (via.length === 0) return element("div", "faint", caption);
    const steps = via.map((step) => element("li", "", element("code", "", methods[step].name)));
    return element("details", "", element("summary", "", caption), element("ol", "steps", ...steps));
  }

  /** Lists a caller or a callee once, however many calls join it to the current method. */
  function neighbour([method, calls]) {
    const list = calls.map(call);
    const folded = element("details", "", element("summary", "", `${calls.length} calls`), ...list);
    return element("li", "", link(method), calls.length > 1 ? folded : call(calls[0]));
  }

  function open() {
    const asked = Number(fromAddress("method") ?? first);
    const method = own.includes(asked) ? asked : first;
    found.replaceChildren();
    title.textContent = methods[method].name;
    note.textContent = `${methods[method].qualified}\n${methods[method].note}`;
    for (const [list, calls, end] of [[callers, incoming, 0], [callees, outgoing, 1]]) {
      const items = [...Map.groupBy(calls.get(method) ?? [], (edge) => edge[end])].map(neighbour);
      list.replaceChildren(...(items.length ? items : [element("li", "faint", "None")]));
    }
  }

  /** 0 for the method that the text names in full, 1 if it leaves out the parameters, and else 2. */
  function distance(method, text) {
    const full = methods[method].qualified.toLowerCase();
    const ends = (name) => name === text || name.endsWith(`.${text}`) || name.endsWith(`$${text}`);
    return ends(full) ? 0 : ends(full.split("(")[0]) ? 1 : 2;
  }

  function search(maxResults) {
    const words = wordsOf(input);
    const text = words.join(" ");
    const fits = (method) => words.every((word) => methods[method].qualified.toLowerCase().includes(word));
    const ranked = Map.groupBy(own.filter(fits), (method) => distance(method, text));
    const all = [0, 1, 2].flatMap((rank) => ranked.get(rank) ?? []);
    const items = all.slice(0, maxResults).map((method) => element("li", "", link(method)));
    if (all.length > maxResults) {
      const more = element("button", "", `Show all ${all.length}`);
      more.addEventListener("click", () => search(Infinity));
      items.push(element("li", "", more));
    }
    found.replaceChildren(...(items.length ? items : [element("li", "faint", "No such method")]));
  }

  input.addEventListener("input", () => search(FIRST_FOUND));
  input.addEventListener("keydown", ({ key }) => key === "Enter" && found.querySelector("a")?.click());
  addEventListener("hashchange", () => {
    open();
    title.focus();
  });
  open();
}

document.querySelectorAll(".explorer").forEach(setUpExplorer);
