// Searching as you type, and "/" to reach the search box. Every page also works without this.

const PAUSE_MS = 150;
const form = document.querySelector("form[data-live]");
let timer, request, isTyping;
let shown = location.search;
let scope = form?.elements.scope?.value;

function address() {
  const filled = [...new FormData(form)].filter(([name, value]) => value || name === "scope");
  return `${location.pathname}?${new URLSearchParams(filled)}`;
}

async function refresh(typed) {
  request = new AbortController();
  const url = address();
  const results = document.getElementById("results");
  try {
    const response = await fetch(url, { signal: request.signal });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    results.replaceChildren(...page.getElementById("results").childNodes);
    if (scope !== form.elements.scope?.value) {
      // Every link and every other choice depends on it.
      const focused = document.activeElement.name;
      for (const part of ["header", "form[data-live]"]) {
        document.querySelector(part).replaceChildren(...page.querySelector(part).childNodes);
      }
      form.elements[focused]?.focus();
      scope = form.elements.scope?.value;
    }
    // One run of typing is one step for Back.
    history[typed && isTyping ? "replaceState" : "pushState"](null, "", url);
    isTyping = typed;
    shown = location.search;
  } catch (error) {
    if (error.name !== "AbortError") results.textContent = "camer ui does not answer. Start it again.";
  }
}

if (form) {
  form.addEventListener("input", ({ target }) => {
    clearTimeout(timer);
    request?.abort();
    if (form.checkValidity()) timer = setTimeout(refresh, PAUSE_MS, target.name === "q");
  });
  addEventListener("popstate", () => location.search === shown || location.reload());
}

addEventListener("keydown", (event) => {
  const box = document.querySelector("input[type=search]");
  if (event.key === "/" && box && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    box.focus();
  }
});

// A search may lead to a tool's text, which is folded.
document.querySelector(`.turn[id="${CSS.escape(location.hash.slice(1))}"] .quoted`)?.setAttribute("open", "");
