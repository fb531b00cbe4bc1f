"use strict";

const FEEDBACK_MILLISECONDS = 1500;

document.getElementById("theme").addEventListener("click", () => {
  const style = document.documentElement.style;
  const isDark = style.colorScheme
    ? style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
});

/** Strings among the children become text nodes, so they are never parsed as HTML. */
function element(name, className, ...children) {
  const made = document.createElement(name);
  made.className = className;
  made.append(...children);
  return made;
}

function wordsOf(input) {
  return (input?.value ?? "").toLowerCase().split(/\s+/).filter(Boolean);
}

/** The value after `#key=` in the URL, or null. State is kept there so that Back works. */
function fromAddress(key) {
  return new URLSearchParams(location.hash.slice(1)).get(key);
}

async function copy(button) {
  try {
    await navigator.clipboard.writeText(JSON.parse(button.dataset.copy));
    button.dataset.state = "Copied";
  } catch {
    button.dataset.state = "The browser refused to copy";
  }
  setTimeout(() => delete button.dataset.state, FEEDBACK_MILLISECONDS);
}

function save(patch) {
  const link = document.createElement("a");
  const text = JSON.parse(patch.querySelector("[data-copy]").dataset.copy);
  link.href = URL.createObjectURL(new Blob([text], { type: "text/x-diff" }));
  link.download = "revert.patch";
  link.click();
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-copy]")) copy(target);
  if (target.matches(".save")) save(target.closest(".patch"));
  // The address may stay the same although the reader has typed another filter since.
  if (target.closest("a[href^='#']")?.hash === location.hash) dispatchEvent(new Event("hashchange"));
});
