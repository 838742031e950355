"use strict";

// Browsers refuse a canvas much larger than this.
const MOST_PIXELS = 16000;
const FEWEST_TESTS_TO_FILTER = 8;

// Saving a chart

function download(blob, name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(blob);
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

async function asPng(svg, text) {
  const image = new Image();
  image.src = "data:image/svg+xml;charset=utf-8," + encodeURIComponent(text);
  await image.decode();
  const { width, height } = svg.viewBox.baseVal;
  const scale = Math.min(width < 500 ? 3 : 2, MOST_PIXELS / height);
  const canvas = document.createElement("canvas");
  canvas.width = width * scale;
  canvas.height = height * scale;
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve, "image/png"));
}

async function save(figure, kind) {
  // The first is the wide one, which suits a post even when it is saved from a phone.
  const svg = figure.querySelector("svg").cloneNode(true);
  // Its links lead nowhere off the page.
  svg.querySelectorAll("a").forEach((link) => link.replaceWith(...link.childNodes));
  const text = new XMLSerializer().serializeToString(svg);
  const blob = kind === "svg" ? new Blob([text], { type: "image/svg+xml" }) : await asPng(svg, text);
  const name = figure.dataset.name.toLowerCase().replace(/[^a-z0-9.]+/g, "-").slice(0, 80);
  download(blob, `${name}.${kind}`);
}

// Going to a test, and back

// The reader followed this link to a test, and had this address before.
let departure = null;

function reveal(id) {
  const place = document.getElementById(id);
  if (!place?.matches("details.test")) return;
  // The section's filter may be hiding it.
  place.hidden = false;
  place.open = true;
  place.scrollIntoView();
}

function goBack(event) {
  if (!departure) return;
  event.preventDefault();
  history.pushState(null, "", departure.address);
  departure.link.scrollIntoView({ block: "center" });
  departure.link.focus({ preventScroll: true });
}

function follow(link) {
  if (!link.closest(".ways")) departure = { link, address: location.href };
  reveal(link.getAttribute("href").slice(1));
}

// Sorting and filtering

function addFilter(section) {
  const tests = [...section.querySelectorAll(".test")];
  if (tests.length < FEWEST_TESTS_TO_FILTER) return;
  const filter = document.getElementById("filter").content.firstElementChild.cloneNode(true);
  const [search, choice, count] = filter.children;
  filter.addEventListener("input", () => {
    const wanted = search.value.trim().toLowerCase();
    for (const test of tests) {
      const head = test.querySelector("summary") ?? test;
      const hasName = head.querySelector(".name").textContent.toLowerCase().includes(wanted);
      test.hidden = !hasName || (choice.value !== "" && !head.querySelector(choice.value));
    }
    const isFiltered = section.classList.toggle("filtered", wanted !== "" || choice.value !== "");
    const shown = tests.filter((test) => !test.hidden && !test.parentElement.closest("details:not([open])"));
    count.value = isFiltered ? `${shown.length} shown` : "";
  });
  section.querySelector("h2").after(filter);
}

function compareCells(one, other, sign) {
  const [first, second] = [one, other].map((cell) => cell.dataset.number);
  if (first && second) return sign * (first - second);
  // A row without a figure comes last in either direction.
  if (first || second) return first ? -1 : 1;
  return sign * one.textContent.localeCompare(other.textContent, "en", { numeric: true });
}

function addSorting(table) {
  const rows = [...table.tBodies[0].rows];
  const tests = rows.filter((row) => row.matches(".test"));
  if (tests.length < 2) return;
  const headers = [...table.tHead.rows[0].cells];
  headers.forEach((header, column) => {
    const hasOrder = header.matches(".label, .words") || tests.some((row) => row.cells[column].dataset.number);
    if (!hasOrder) return;
    const button = document.createElement("button");
    button.append(...header.childNodes);
    header.append(button);
    button.addEventListener("click", () => {
      // A third click brings the groups back.
      const order = { null: "ascending", ascending: "descending" }[header.getAttribute("aria-sort")];
      headers.forEach((own) => own.removeAttribute("aria-sort"));
      if (order) header.setAttribute("aria-sort", order);
      table.classList.toggle("sorted", Boolean(order));
      const sign = order === "ascending" ? 1 : -1;
      const sorted = [...tests].sort((one, other) => compareCells(one.cells[column], other.cells[column], sign));
      table.tBodies[0].append(...(order ? sorted : rows));
    });
  });
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (event.target.dataset?.save) save(event.target.closest("figure"), event.target.dataset.save);
  else if (link?.matches(".back")) goBack(event);
  else if (link?.getAttribute("href").includes("test-")) follow(link);
});
window.addEventListener("hashchange", () => reveal(location.hash.slice(1)));
document.querySelectorAll("section").forEach(addFilter);
document.querySelectorAll("table").forEach(addSorting);
document.documentElement.classList.add("scripted");
reveal(location.hash.slice(1));
