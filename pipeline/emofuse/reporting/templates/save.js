// Saves a chart as a file of its own, without its links into this page.
function saveChart(figure) {
  const svg = figure.querySelector("svg").cloneNode(true);
  for (const link of svg.querySelectorAll("a")) link.replaceWith(...link.childNodes);
  const file = new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
  const name = `${document.body.dataset.corpus} ${figure.dataset.name}`.replace(/[^\p{L}\p{M}\p{N}_]+/gu, "-");
  h("a", { href: URL.createObjectURL(file), download: `${name}.svg` }).click();
}

for (const button of document.querySelectorAll(".save")) button.onclick = () => saveChart(button.closest("figure"));
