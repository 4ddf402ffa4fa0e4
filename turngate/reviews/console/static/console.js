// Shortcuts, live updates, and typing that outlives its page. Every page works without this file.

const POLL_MS = 3000;
const FIRST_POLL_MS = 1000; // The last decision's result is usually in by then.
const SETTLE_MS = 600; // A new page takes no decision for this long: that press was meant for the last one.
const TOUCH_MS = 2500;

const one = (selector, root = document) => root.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const isTyping = (event) => event.target.closest("input, textarea, select");
const isPlain = (event) => !(event.ctrlKey || event.metaKey || event.altKey || event.isComposing);

// The news floats over the page, so that nothing moves when it appears.
function tell(words, href) {
  const news = one("#news");
  if (news.textContent === words) return;
  const line = Object.assign(document.createElement(href ? "a" : "span"), { textContent: words, href });
  news.replaceChildren(...(words ? [line] : []));
}

function renew(selector, fresh) {
  const [old, next] = [one(selector), one(selector, fresh)];
  if (old && next && old.outerHTML !== next.outerHTML) old.replaceWith(next);
}

async function follow(update, here = location.pathname + location.search) {
  for (let wait = one("#receipt") ? FIRST_POLL_MS : POLL_MS; ; wait = POLL_MS) {
    await new Promise((wake) => setTimeout(wake, wait));
    try {
      const url = location.pathname + location.search;
      const response = await fetch(url, { redirect: "manual", signal: AbortSignal.timeout(5 * POLL_MS) });
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
      const who = one(".who", fresh)?.textContent;
      if (one("#cut-off", fresh)) tell(one("#cut-off", fresh).textContent);
      else if (one("#cut-off")) tell("Kafka answers again. Reload", here);
      else if (response.type === "opaqueredirect") tell("You are signed out. Sign in again", here);
      else if (!response.ok) tell("This page is no longer live. Reload", here);
      else if (who !== one(".who").textContent) tell(`This browser is now signed in as ${who}. Reload`, here);
      else {
        renew("#receipt", fresh);
        update(fresh, here);
      }
    } catch {
      tell("The console does not answer. Trying again…");
    }
  }
}

function followList() {
  const links = (root) => all(".rows a", root).map((row) => row.id).join();
  let touched = -Infinity;
  for (const name of ["touchstart", "scroll"]) addEventListener(name, () => (touched = performance.now()));
  follow((fresh, here) => {
    const hovered = matchMedia("(hover: hover)").matches && one("#live :is(.rows, .tools, .pages, .filters):hover");
    const choosing = all("option").some((o) => o.selected !== o.defaultSelected);
    const typing = all("#live input").some((input) => input.value !== input.defaultValue);
    const busy = hovered || choosing || typing || one("#live:focus-within") || performance.now() - touched < TOUCH_MS;
    document.title = fresh.title;
    tell(busy && links(fresh) !== links(document) ? "The list has changed. Show it" : "", here);
    one("#live details", fresh)?.toggleAttribute("open", one("#live details").open);
    if (!busy) renew("#live", fresh);
  });
}

// A page with controls never changes under the reviewer, and none gains controls that it didn't load with.
function followItem() {
  follow((fresh, here) => {
    const { state, news } = one("#item", fresh).dataset;
    if (state === one("#item").dataset.state) return tell("");
    if (one(".decide, #unused") || one(".decide", fresh)) return tell(`${news} Show it`, here);
    tell("");
    renew("#item", fresh);
  }, one("#item").dataset.here);
}

// It is kept in this tab alone, for this reviewer, until the review is decided or the panel is closed.
const typingKey = (element) => `typing ${element.dataset.handle} ${one(".who").textContent}`;

function keepTyping() {
  const key = typingKey(one("#item"));
  const boxes = (form) => all("textarea, select, input:not([type], [disabled])", form);
  const save = () => {
    const form = one(".decide details[open] form");
    if (!form) return sessionStorage.removeItem(key);
    const typed = Object.fromEntries(boxes(form).map((box) => [box.name, box.value]));
    sessionStorage.setItem(key, JSON.stringify({ id: form.id, typed }));
  };
  const kept = JSON.parse(sessionStorage.getItem(key));
  // The answer to a form has the latest typing itself, perhaps corrected. Any other page has older typing, or none.
  const form = kept && !one("#item[data-posted] details[open] form") && document.getElementById(kept.id);
  if (form && boxes(form).some((box) => box.name in kept.typed)) {
    for (const box of boxes(form)) box.value = kept.typed[box.name] ?? box.value;
    form.closest("details").open = true;
  }
  one(".decide").addEventListener("input", save);
  one(".decide").addEventListener("toggle", save, true);
}

function guardDecisions() {
  const controls = one(".decide");
  const settle = () => {
    controls.ariaBusy = "true";
    setTimeout(() => controls.removeAttribute("aria-busy"), SETTLE_MS);
  };
  settle();
  addEventListener("pageshow", (event) => event.persisted && settle());
  addEventListener("submit", (event) => {
    const { onward } = event.target.elements;
    if (!onward) return;
    if (controls.ariaBusy) return event.preventDefault();
    controls.ariaBusy = "true";
    onward.value = "yes";
  });
  // Only after a click: a panel that loads open must not scroll a new warning out of view.
  controls.addEventListener("click", (event) => {
    const panel = event.target.closest("summary")?.parentElement;
    if (!panel) return;
    event.preventDefault();
    panel.open = !panel.open;
    if (panel.open) one("textarea, select, input:not([type], [disabled])", panel)?.focus();
  });
}

function step(by) {
  const rows = all(".rows a");
  rows[Math.max(0, rows.indexOf(document.activeElement) + by)]?.focus();
}

// A shortcut acts when its key comes up, and only if it went down on this page. So holding a key decides nothing.
let pressed = null;
addEventListener("keydown", (event) => {
  const panel = event.target.closest("details[open]");
  if (event.key === "Escape" && panel && !event.isComposing) {
    panel.open = false;
    one("summary", panel).focus();
  } else if (event.key === "Enter" && event.repeat && !event.target.matches("textarea")) {
    event.preventDefault();
  } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat) {
    event.target.closest("form")?.requestSubmit();
  } else if (!isTyping(event) && isPlain(event)) {
    const key = event.key.toLowerCase();
    if (key === "j" || key === "k") step(key === "j" ? 1 : -1);
    else if (!event.repeat) pressed = key;
  }
});
addEventListener("keyup", (event) => {
  const key = pressed;
  pressed = null;
  if (key !== event.key?.toLowerCase() || isTyping(event)) return;
  all("[data-key]").find((control) => control.dataset.key === key && control.offsetParent)?.click();
});

if (one("#live")) followList();
if (one("#item")) followItem();
if (one("#approve")) guardDecisions();
if (one("#approve")) keepTyping();
for (const done of all("#receipt, #item:has(#ending)")) sessionStorage.removeItem(typingKey(done));
