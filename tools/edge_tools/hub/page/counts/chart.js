// Stacked bars of crossings, in front of grey bars where the line was not watched.

const WHOLE = 0.9; // the share of a period that must have been watched for it to show as complete
const GREYS = { gap: "#88888866", partial: "#88888826" };
// Blues for one direction and oranges for the other, so that a series keeps its colour.
const LABELS = ["person", "vehicle", "cyclist", ""];
const BLUES = ["#4f9be6", "#2563b0", "#39b3b0", "#a9cbee"];
const ORANGES = ["#f0922f", "#bd5512", "#d9b51c", "#f3c393"];

let chart = null;

export async function drawChart(canvas, { starts, watched, series }, step) {
  await import("../vendor/chart.umd.min.js"); // defines Chart; only this tab needs its 220 kB
  Chart.defaults.color = getComputedStyle(canvas).color;
  chart ??= new Chart(canvas, { type: "bar", options: options() });
  const shade = {
    label: "Not watched",
    yAxisID: "shade",
    data: watched.map((share) => (share < WHOLE ? 1 : null)),
    backgroundColor: watched.map((share) => (share ? GREYS.partial : GREYS.gap)),
    watched,
    barPercentage: 1,
    categoryPercentage: 1,
    inflateAmount: 0,
    order: 1,
  };
  const bars = series.map(({ name, direction, label, counts }) => ({
    label: name,
    data: counts,
    backgroundColor: (["left", "up"].includes(direction) ? BLUES : ORANGES).at(LABELS.indexOf(label)),
    categoryPercentage: 1,
  }));
  chart.data = { labels: periodNames(starts, step), datasets: [...bars, shade] };
  chart.update();
}

function periodNames(starts, step) {
  const dayOf = (seconds) => new Date(seconds * 1000).toDateString();
  const oneDay = step !== "day" && dayOf(starts[0]) === dayOf(starts.at(-1));
  const format = new Intl.DateTimeFormat([], {
    ...(!oneDay && { weekday: "short", day: "numeric", month: "short" }),
    ...(step !== "day" && { hour: "numeric", minute: "2-digit" }),
  });
  return starts.map((start) => format.format(start * 1000));
}

function options() {
  const label = ({ dataset, dataIndex, formattedValue }) =>
    dataset.watched ? `Known for ${Math.round(100 * dataset.watched[dataIndex])}% of this time` : `${dataset.label}: ${formattedValue}`;
  const isSeries = (item, data) => !data.datasets[item.datasetIndex].watched;
  return {
    animation: false,
    maintainAspectRatio: false,
    interaction: { mode: "index", intersect: false },
    scales: {
      x: { stacked: true, grid: { display: false }, ticks: { maxRotation: 0, autoSkipPadding: 20, sampleSize: 20 } },
      y: { stacked: true, beginAtZero: true, grid: { color: GREYS.partial }, ticks: { precision: 0 } },
      shade: { axis: "y", display: false, min: 0, max: 1 },
    },
    plugins: {
      legend: { position: "bottom", onClick: null, labels: { boxWidth: 12, filter: isSeries } },
      tooltip: { filter: (item) => item.raw !== null, callbacks: { label } },
    },
  };
}
