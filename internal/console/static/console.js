// Every page works without this. It keeps live pages fresh, and fills in the parts that are slow to read.

const main = document.querySelector("main");
const pulse = document.getElementById("pulse");
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function load(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(30_000) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return { status: response.status, page };
}

// morph makes one element like another by the fewest changes, so that focus,
// typed text and open dialogs stay. An element with an id never becomes another.
function morph(old, fresh) {
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  let next = old.firstChild;
  const dropUntil = (end) => {
    while (next !== end) {
      const gone = next;
      next = next.nextSibling;
      gone.remove();
    }
  };
  for (const node of [...fresh.childNodes]) {
    const twin = node.id ? document.getElementById(node.id) : next;
    if (twin?.parentNode !== old || twin.nodeName !== node.nodeName || twin.id !== node.id) {
      old.insertBefore(node, next);
      continue;
    }
    dropUntil(twin);
    next = twin.nextSibling;
    if (node.nodeType === Node.ELEMENT_NODE) morph(twin, node);
    else if (twin.nodeValue !== node.nodeValue) twin.nodeValue = node.nodeValue;
  }
  dropUntil(null);
}

function beat(state, text) {
  if (pulse.className !== state) Object.assign(pulse, { className: state, textContent: text });
}

async function stayFresh() {
  if (main.dataset.live === "true") beat("live", "Live");
  while (main.dataset.live === "true") {
    await pause(1500);
    if (document.hidden) continue;
    const { status, page } = await load(location.href).catch(() => ({}));
    if (status === 401) return location.reload();
    if (status !== 200) {
      beat("stale", "Out of date: reconnecting");
      continue;
    }
    morph(main, page.querySelector("main"));
    document.title = page.title;
    beat("live", "Live");
  }
  beat("", "");
}

// fill replaces a link to a part of another page with that part, or with why it could not be read.
async function fill(place) {
  const link = place.querySelector("a");
  place.setAttribute("aria-busy", "true");
  const { page } = await load(link.href).catch(() => ({}));
  place.removeAttribute("aria-busy");
  const part = page?.getElementById(place.id);
  const problem = page?.querySelector("[role=alert]");
  if (part) place.replaceWith(part);
  else if (problem) link.textContent = problem.textContent;
}

document.querySelector("[data-back]")?.addEventListener("click", (event) => {
  if (!document.referrer) return;
  event.preventDefault();
  history.back();
});

document.querySelectorAll("[data-fill]").forEach(fill);
stayFresh();
