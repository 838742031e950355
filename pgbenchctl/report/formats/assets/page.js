"use strict";

// Browsers refuse a canvas much larger than this.
const MOST_PIXELS = 16000;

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

document.addEventListener("click", async (event) => {
  const kind = event.target.dataset?.save;
  if (!kind) return;
  const figure = event.target.closest("figure");
  // The first is the wide one, which suits a post even when it is saved from a phone.
  const svg = figure.querySelector("svg");
  const text = new XMLSerializer().serializeToString(svg);
  const blob = kind === "svg" ? new Blob([text], { type: "image/svg+xml" }) : await asPng(svg, text);
  const name = figure.dataset.name.toLowerCase().replace(/[^a-z0-9.]+/g, "-").slice(0, 80);
  download(blob, `${name}.${kind}`);
});

document.documentElement.classList.add("scripted");
