// Draws parts/chart.html with the theme's Chart.js.
const root = document.documentElement;
const number = (value) => Math.abs(value).toLocaleString(root.lang);

// The theme's colours are in notations that Chart.js cannot read, so a canvas converts them.
const pixel = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
function colour(name, opacity = 1) {
  pixel.fillStyle = getComputedStyle(root).getPropertyValue(`--tc-${name}`);
  pixel.fillRect(0, 0, 1, 1);
  return `rgba(${pixel.getImageData(0, 0, 1, 1).data.slice(0, 3)},${opacity})`;
}

function dataset(series, index) {
  const isBars = series.shape === "bars";
  return {
    type: isBars ? "bar" : "line",
    label: series.name,
    data: series.values.map((value) => (value && series.downwards ? -value : value)),
    yAxisID: series.right_axis ? "right" : "left",
    stack: isBars ? "bars" : `line ${index}`,
    order: isBars ? 1 : 0,
    borderColor: colour(series.colour),
    backgroundColor: colour(series.colour, isBars ? 0.75 : 0.1),
    borderWidth: isBars ? 0 : 2,
    borderDash: series.shape === "dashes" ? [5, 4] : [],
    borderRadius: 2,
    maxBarThickness: 28,
    fill: series.shape === "area",
    cubicInterpolationMode: "monotone",
    pointRadius: series.values.length === 1 ? 3 : 0,
    pointHoverRadius: 4,
    pointBackgroundColor: colour(series.colour),
  };
}

function configuration({ labels, series }, family) {
  const text = { color: colour("faint"), font: { family } };
  const axis = (position) => ({
    position,
    display: "auto",
    beginAtZero: position === "left",
    border: { display: false },
    grid: { display: position === "left", color: colour("line", 0.7), drawTicks: false },
    ticks: { ...text, callback: number, precision: 0, maxTicksLimit: 6, padding: 8 },
  });
  const inGivenOrder = (one, other) => one.datasetIndex - other.datasetIndex;
  return {
    data: { labels, datasets: series.map(dataset) },
    options: {
      animation: false, // a live report replaces its chart every second
      maintainAspectRatio: false,
      interaction: { mode: "index", intersect: false },
      scales: {
        x: {
          border: { color: colour("line") },
          grid: { display: false },
          ticks: { ...text, maxRotation: 0, maxTicksLimit: 8, autoSkipPadding: 24 },
        },
        left: axis("left"),
        right: axis("right"),
      },
      plugins: {
        legend: {
          align: "end",
          labels: { ...text, usePointStyle: true, boxHeight: 7, sort: inGivenOrder },
        },
        tooltip: {
          titleFont: text.font,
          bodyFont: text.font,
          padding: 10,
          boxPadding: 4,
          usePointStyle: true,
          itemSort: inGivenOrder,
          filter: ({ raw }) => raw !== null,
          callbacks: { label: ({ dataset, raw }) => `${dataset.label}: ${number(raw)}` },
        },
      },
    },
  };
}

class ChartElement extends HTMLElement {
  #chart;
  #theme = new MutationObserver(() => this.#draw());

  connectedCallback() {
    this.#draw();
    this.#theme.observe(root, { attributeFilter: ["class"] });
  }

  disconnectedCallback() {
    this.#theme.disconnect();
    this.#chart.destroy();
  }

  #draw() {
    this.#chart?.destroy();
    const given = JSON.parse(this.querySelector("script").textContent);
    this.#chart = new Chart(this.querySelector("canvas"), configuration(given, getComputedStyle(this).fontFamily));
  }
}

// What the reader has unfolded stays so when a live report replaces it.
const nameOf = (details) => details.id || details.closest("tc-chart")?.querySelector("canvas").ariaLabel;
const folds = () => [...document.querySelectorAll("tc-chart details, details.tc-folded")];
const unfolded = new Set();
document.addEventListener("toggle", ({ target }) => unfolded[target.open ? "add" : "delete"](nameOf(target)), true);
document.addEventListener("htmx:afterSwap", () => {
  for (const details of folds()) details.open ||= unfolded.has(nameOf(details));
});

await document.fonts.ready; // a canvas keeps the font that it was drawn with
customElements.define("tc-chart", ChartElement);
