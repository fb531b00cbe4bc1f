
const MORE_ROWS = 200;

/** Lets the reader filter and sort a table. `isLinked` marks the table that names on the page filter. */
function setUpTable(table, isLinked) {
  const [body, input, status, more] = ["tbody", "input", "[role=status]", ".more"].map((it) =>
    table.querySelector(it),
  );
  const heads = [...table.querySelectorAll("th")];
  const rows = [...body.rows, ...(table.querySelector("template")?.content.children ?? [])];
  const nameOf = (row) => row.querySelector(".filter")?.textContent.toLowerCase();
  const names = new Set(rows.map(nameOf));
  const texts = new Map();
  const textOf = (row) => {
    if (!texts.has(row)) {
      const ids = Array.from(row.querySelectorAll("[data-copy]"), (it) => it.dataset.copy);
      const cells = Array.from(row.cells, (cell) => cell.textContent);
      texts.set(row, [...cells, ...ids].join(" ").toLowerCase());
    }
    return texts.get(row);
  };
  let maxRows = body.rows.length;

  /** The rows that match the filter. An exact name does not match longer names that contain it. */
  function matchingRows() {
    const whole = input?.value.trim().toLowerCase();
    const words = whole && names.has(whole) ? [whole] : wordsOf(input);
    const has = (row, word) => (names.has(word) ? nameOf(row) === word : textOf(row).includes(word));
    return rows.filter((row) => words.every((word) => has(row, word)));
  }

  function show() {
    const found = matchingRows();
    body.replaceChildren(...found.slice(0, maxRows));
    // A narrow screen shows these labels instead of the column headers.
    for (const row of body.rows) {
      heads.forEach((head, column) => row.cells[column]?.setAttribute("data-label", head.textContent));
    }
    if (more) {
      status.textContent = `${body.rows.length} of ${found.length}`;
      more.hidden = found.length <= maxRows;
    }
  }

  function sortBy(head, column) {
    const sign = head.ariaSort === "ascending" ? -1 : 1;
    heads.forEach((other) => (other.ariaSort = null));
    head.ariaSort = sign > 0 ? "ascending" : "descending";
    const compare = head.matches(".figure")
      ? (a, b) => (parseFloat(a) || 0) - (parseFloat(b) || 0)
      : new Intl.Collator(undefined, { numeric: true }).compare;
    const keys = new Map(rows.map((row) => [row, row.cells[column].textContent]));
    rows.sort((a, b) => sign * compare(keys.get(a), keys.get(b)));
    show();
  }

  function followAddress() {
    const name = fromAddress("rows");
    input.value = name ?? "";
    show();
    if (name !== null) table.scrollIntoView();
  }

  input?.addEventListener("input", show);
  more?.addEventListener("click", () => {
    maxRows += MORE_ROWS;
    show();
  });
  heads.forEach((head, column) => head.firstChild.addEventListener("click", () => sortBy(head, column)));
  // After Back, a browser restores the text of the filter without firing an input event.
  addEventListener("pageshow", () => setTimeout(show));
  show();
  if (isLinked) {
    addEventListener("hashchange", followAddress);
    if (fromAddress("rows") !== null) followAddress();
  }
}

const linkedTable = [...document.querySelectorAll(".table.named")].at(-1);
document.querySelectorAll(".table").forEach((table) => setUpTable(table, table === linkedTable));
