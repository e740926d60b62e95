// Pages work without this file. It adds live updates and keyboard shortcuts.
"use strict";

const refreshMilliseconds = 2000;

// Replaces the page's main part when the server's differs, unless the reader is using it.
async function refresh() {
  const main = document.querySelector("main");
  try {
    if (!document.hidden) {
      const reply = await fetch(location.href);
      document.getElementById("offline").hidden = reply.ok;
      const fresh = new DOMParser().parseFromString(await reply.text(), "text/html").querySelector("main");
      const inUse = main.querySelector(":is(input, select):focus") || !getSelection().isCollapsed;
      if (reply.ok && !inUse && !fresh.isEqualNode(main)) {
        const focused = main.querySelector("a:focus")?.href;
        main.replaceChildren(...fresh.childNodes);
        [...main.querySelectorAll("a")].find((link) => link.href === focused)?.focus();
      }
    }
  } catch {
    document.getElementById("offline").hidden = false;
  }
  setTimeout(refresh, refreshMilliseconds);
}

function moveThroughRows(step) {
  const links = [...document.querySelectorAll("main tbody tr")].map((row) => row.querySelector("a, summary")).filter(Boolean);
  links[Math.max(0, links.indexOf(document.activeElement) + step)]?.focus();
}

let previousKey = "";

document.addEventListener("keydown", (event) => {
  if (event.target.matches("input, select, textarea")) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form.requestSubmit();
    if (event.key === "Escape") event.target.blur();
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (previousKey === "g") {
    [...document.querySelectorAll("header [data-key]")].find((link) => link.dataset.key === event.key)?.click();
  } else if (event.key === "/") {
    event.preventDefault();
    (document.querySelector("main input[type=search], main textarea") ?? document.querySelector("header input")).focus();
  } else if (event.key === "j" || event.key === "k") {
    moveThroughRows(event.key === "j" ? 1 : -1);
  }
  previousKey = event.key;
});

if (document.querySelector("main[data-live]")) setTimeout(refresh, refreshMilliseconds);
