// Searching as you type, and "/" to reach the search box. Every page also works without this.

const PAUSE_MS = 150;
const form = document.querySelector("form[data-live]");
let timer, request, isTyping;

function address() {
  const filled = [...new FormData(form)].filter(([name, value]) => value || name === "scope");
  return `${location.pathname}?${new URLSearchParams(filled)}`;
}

async function refresh(typed) {
  request?.abort();
  request = new AbortController();
  const url = address();
  const results = document.getElementById("results");
  try {
    const response = await fetch(url, { signal: request.signal });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    results.replaceChildren(...page.getElementById("results").childNodes);
    // One run of typing is one step for Back.
    history[typed && isTyping ? "replaceState" : "pushState"](null, "", url);
    isTyping = typed;
  } catch (error) {
    if (error.name !== "AbortError") results.textContent = "camer ui does not answer. Start it again.";
  }
}

if (form) {
  form.addEventListener("input", ({ target }) => {
    clearTimeout(timer);
    if (target.name === "scope") form.requestSubmit(); // every link of the page depends on it
    else if (form.checkValidity()) timer = setTimeout(refresh, PAUSE_MS, target.name === "q");
  });
  addEventListener("popstate", () => location.hash || location.reload());
}

addEventListener("keydown", (event) => {
  const box = document.querySelector("input[type=search]");
  if (event.key === "/" && box && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    box.focus();
  }
});
