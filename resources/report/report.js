"use strict";
// The page is complete without this script, which only adds to it. It never turns text into markup.
document.documentElement.classList.add("script");

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const clamp = (value, lowest, highest) => Math.min(Math.max(value, lowest), highest);
const drawerHeight = 260;
const rowsToAPage = 100;

function sortRows(table, header) {
  const ascending = header.getAttribute("aria-sort") !== "ascending";
  for (const other of all("th", table)) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", ascending ? "ascending" : "descending");
  const collator = new Intl.Collator(undefined, { numeric: true });
  const keyed = all("tbody tr", table).map((row) => {
    const cell = row.cells[header.cellIndex];
    const key = cell.dataset.key ?? cell.textContent.trim();
    return { row, blank: key === "", key: "key" in cell.dataset ? Number(key) : key };
  });
  keyed.sort((first, second) => {
    if (first.blank || second.blank) return first.blank - second.blank;
    const order = typeof first.key === "number" ? first.key - second.key : collator.compare(first.key, second.key);
    return ascending ? order : -order;
  });
  const body = table.tBodies[0];
  body.replaceChildren();
  for (const { row } of keyed) body.append(row);
}

function filterRows(table, query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  for (const row of all("tbody tr", table)) {
    const text = [...row.cells].map((cell) => `${cell.textContent} ${cell.title}`).join(" ").toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
}

const matchingRows = (holder) => all("tbody tr:not([hidden])", holder);

// A browser takes a second to lay out a thousand rows, so the screen shows a page of them. Print has them all.
function showPage(holder, page) {
  const rows = matchingRows(holder);
  const [first, end] = [page * rowsToAPage, Math.min((page + 1) * rowsToAPage, rows.length)];
  holder.dataset.page = page;
  rows.forEach((row, index) => row.classList.toggle("near", index >= first && index < end));
  const paged = rows.length > rowsToAPage;
  for (const button of all("[data-turn]", holder)) {
    button.hidden = !paged;
    button.disabled = button.dataset.turn < 0 ? first === 0 : end === rows.length;
  }
  const counter = holder.querySelector("output");
  const total = holder.querySelector("tbody").rows.length;
  if (counter) counter.textContent = paged ? `${first + 1}–${end} / ${rows.length}` : `${rows.length} / ${total}`;
}

function setUpTable(holder) {
  const table = holder.querySelector("table");
  const turnTo = (page) => {
    showPage(holder, page);
    table.parentNode.scrollTop = 0;
  };
  for (const header of all("th", table)) {
    const button = document.createElement("button");
    button.append(...header.childNodes);
    button.addEventListener("click", () => {
      sortRows(table, header);
      turnTo(0);
    });
    header.append(button);
  }
  holder.querySelector("input")?.addEventListener("input", (event) => {
    filterRows(table, event.target.value);
    turnTo(0);
  });
  for (const button of all("[data-turn]", holder)) {
    button.addEventListener("click", () => turnTo(Number(holder.dataset.page) + Number(button.dataset.turn)));
  }
  showPage(holder, 0);
}

// Keeps the spot under (x, y) where it is.
function zoom(view, factor, x, y) {
  const graph = view.firstElementChild;
  const before = graph.getBoundingClientRect();
  const natural = graph.viewBox.baseVal;
  const smallest = Math.min(0.2, view.clientHeight / natural.height, view.clientWidth / natural.width);
  const scale = clamp((before.width / natural.width) * factor, smallest, 3);
  Object.assign(graph.style, { maxWidth: "none", width: `${natural.width * scale}px` });
  const after = graph.getBoundingClientRect();
  view.scrollBy(
    after.left + ((x - before.left) / before.width) * after.width - x,
    after.top + ((y - before.top) / before.height) * after.height - y,
  );
  showNearStrips(view);
}

// The style sheet hides all other strips of cards.
function showNearStrips(view) {
  const graph = view.firstElementChild;
  const natural = graph.viewBox.baseVal;
  const scale = graph.getBoundingClientRect().width / natural.width;
  const top = natural.y + view.scrollTop / scale - 500;
  const bottom = top + view.clientHeight / scale + 1000;
  for (const strip of all(":scope > [data-top]", graph)) {
    strip.classList.toggle("near", strip.dataset.bottom > top && strip.dataset.top < bottom);
  }
}

function setUpPane(pane) {
  const view = pane.querySelector(".view");
  view.addEventListener("scroll", () => showNearStrips(view));
  new ResizeObserver(() => showNearStrips(view)).observe(view);
  for (const button of all("button", pane)) {
    button.addEventListener("click", () => {
      const area = view.getBoundingClientRect();
      const toFit = view.clientWidth / view.firstElementChild.getBoundingClientRect().width;
      zoom(view, Number(button.dataset.zoom) || toFit, area.left + area.width / 2, area.top + area.height / 2);
    });
  }
  view.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(view, Math.exp(clamp(-event.deltaY, -120, 120) / 500), event.clientX, event.clientY);
  }, { passive: false });

  let last = null;
  view.addEventListener("dragstart", (event) => event.preventDefault());
  view.addEventListener("pointerdown", (event) => {
    const onScrollBar = event.target === view && (event.offsetX >= view.clientWidth || event.offsetY >= view.clientHeight);
    last = event.pointerType === "mouse" && !onScrollBar ? event : null;
  });
  view.addEventListener("pointermove", (event) => {
    if (!last || event.buttons !== 1) return;
    const [across, down] = [last.clientX - event.clientX, last.clientY - event.clientY];
    if (!view.hasPointerCapture(event.pointerId) && Math.hypot(across, down) < 4) return;
    view.setPointerCapture(event.pointerId); // So that the drag ends in no click on a card.
    view.scrollBy(across, down);
    last = event;
  });
}

// Scrolls `area` alone, never the page. The drawer may cover its lower part.
function bringIntoView(element, area, always) {
  const [inner, outer] = [element.getBoundingClientRect(), area.getBoundingClientRect()];
  const uncovered = Math.min(outer.bottom, innerHeight - drawerHeight);
  const bottom = uncovered - outer.top > inner.height + 40 ? uncovered : outer.bottom;
  if (!always && inner.top >= outer.top + 30 && inner.bottom <= bottom) return;
  const across = always ? (inner.left + inner.right - outer.left - outer.right) / 2 : 0;
  area.scrollBy(across, (inner.top + inner.bottom - outer.top - bottom) / 2);
}

// `id` is that of a layer's details. Any other clears the selection.
function select(id, source) {
  for (const element of all(".selected")) element.classList.remove("selected");
  const layer = /^layer-(\d+)$/.exec(id);
  const cursor = document.querySelector(".along rect");
  cursor?.setAttribute("width", layer ? 1 : 0);
  if (!layer) return;
  cursor?.setAttribute("x", layer[1]);
  document.getElementById(id)?.classList.add("selected");
  const links = `a[href="#${id}"]`;
  for (const view of all(".view")) {
    const cards = all(links, view);
    for (const card of cards) {
      card.classList.add("selected");
      card.parentNode.classList.add("near");
    }
    if (cards.length) bringIntoView(view.contains(source) ? source : cards[0], view, !view.contains(source));
  }
  for (const link of all(`td ${links}`)) {
    const [row, holder] = [link.closest("tr"), link.closest(".table")];
    row.classList.add("selected");
    if (row.hidden) continue;
    showPage(holder, Math.floor(matchingRows(holder).indexOf(row) / rowsToAPage));
    bringIntoView(link, link.closest(".scroller"), false);
  }
}

document.addEventListener("DOMContentLoaded", () => {
  all(".table").forEach(setUpTable);
  all(".pane").forEach(setUpPane);
  if (location.hash) select(location.hash.slice(1), null);
});

document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#layer-"], #close');
  const chart = event.target.closest(".along svg");
  if (link) {
    event.preventDefault();
    select(link.getAttribute("href").slice(1), link);
  } else if (chart) {
    const area = chart.getBoundingClientRect();
    const layers = Number(chart.dataset.layers);
    select(`layer-${clamp(Math.floor(((event.clientX - area.left) / area.width) * layers), 0, layers - 1)}`, chart);
  }
});
document.addEventListener("keydown", (event) => event.key === "Escape" && select("", null));
