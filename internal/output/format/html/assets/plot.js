// zoomable lets a plot show a part of its time. It moves the absolute commands of the paths that
// came with the page (M, H and V), so the marks, which are relative, keep their size.
function zoomable(figure) {
  const svg = figure.querySelector(".plot");
  const [wholeX, wholeY] = [svg.dataset.x, svg.dataset.y].map((numbers) => axis(...numbers.split(" ").map(Number)));
  const paths = [...svg.querySelectorAll(".area path")].map((element) => ({ element, steps: stepsOf(element.getAttribute("d"), wholeX, wholeY) }));
  const traces = paths.filter((path) => path.element.matches(".trace"));
  const intervals = svg.dataset.intervals?.split(",").map(intervalOf);
  const times = intervals?.map((interval) => (interval.start + interval.end) / 2) ?? traces.flatMap((path) => path.steps).map((step) => step.x);
  const labels = [...svg.querySelectorAll(".area text")].map((element) => ({ element, time: wholeX.value(element.getAttribute("x")) }));
  const selection = svg.querySelector(".selection");
  const patterns = [".xticks", ".yticks"].map((group) => svg.querySelector(`${group} > g`));
  let x = wholeX;

  function show(low, high) {
    const narrowest = 5; // microseconds
    const span = Math.min(Math.max(high - low, narrowest), wholeX.span);
    low = Math.min(Math.max(low, wholeX.low), wholeX.high - span);
    x = wholeX.between(low, low + span);
    if (intervals) {
      traces[0].steps = rateSteps(intervals, x);
      figure.querySelector("output").value = duration(x.span / rateColumns);
    }
    const heights = traces.flatMap((path) => path.steps).filter((step) => step.since <= x.high && step.x >= x.low).map((step) => step.y);
    const y = heights.length && x.span < wholeX.span ? wholeY.between(Math.min(...heights), Math.max(...heights)) : wholeY;
    for (const { element, steps } of paths) {
      element.setAttribute("d", pathOf(steps, x, element.matches(".trace") ? y : wholeY));
    }
    for (const { element, time } of labels) element.setAttribute("x", x.at(time));
    drawTicks(svg.querySelector(".xticks"), patterns[0], x, (at) => `translate(${at} 0)`);
    drawTicks(svg.querySelector(".yticks"), patterns[1], y, (at) => `translate(0 ${at})`);
    for (const control of outward) control.ariaDisabled = x.span === wholeX.span;
  }

  // Zooming in keeps to the packets nearest the middle, which may itself be empty.
  function zoomIn() {
    const middle = x.low + x.span / 2;
    const nearest = times.reduce((best, time) => (Math.abs(time - middle) < Math.abs(best - middle) ? time : best));
    show(nearest - x.span / 8, nearest + x.span / 8);
  }
  const move = (low, high) => () => show(x.low + low * x.span, x.high + high * x.span);
  const outward = [
    button("out", move(-1.5, 1.5)),
    button("earlier", move(-0.5, -0.5)),
    button("later", move(0.5, 0.5)),
    button("all", () => show(wholeX.low, wholeX.high)),
  ];
  for (const control of outward) control.ariaDisabled = true;
  const controls = Object.assign(document.createElement("p"), { className: "zoom" });
  controls.append("Drag to zoom, or:", button("in", zoomIn), ...outward);
  svg.after(controls);

  const position = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse()).x;
  let start;
  const select = (from, to) => {
    selection.setAttribute("x", Math.min(from, to));
    selection.setAttribute("width", Math.abs(to - from));
  };
  svg.classList.add("zoomable");
  svg.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || event.target.closest("a")) return;
    start = position(event);
    svg.setPointerCapture(event.pointerId);
  });
  svg.addEventListener("pointermove", (event) => start !== undefined && select(start, position(event)));
  svg.addEventListener("pointerup", (event) => {
    const ends = [start, position(event)], click = 3; // pixels
    if (Math.abs(ends[1] - ends[0]) > click) show(x.value(Math.min(...ends)), x.value(Math.max(...ends)));
  });
  svg.addEventListener("lostpointercapture", () => {
    start = undefined;
    select(0, 0);
  });
}

// axis maps values to coordinates. Its labels count in units.
function axis(low, high, from, to, unit) {
  const span = high - low, farOff = 1e4;
  return {
    low, high, span, unit,
    at: (value) => Math.min(Math.max(from + ((to - from) * (value - low)) / span, -farOff), farOff),
    value: (at) => low + (span * (at - from)) / (to - from),
    between: (low, high) => axis(Math.round(low), Math.max(Math.round(high), Math.round(low) + 1), from, to, unit),
  };
}

// stepsOf reads a path. Each step is at the height y from the time since until the time x.
function stepsOf(path, xAxis, yAxis) {
  let x, y;
  return [...path.matchAll(/([MHV])([-\d.]+)(?: ([-\d.]+))?([^MHV]*)/g)].map(([, command, first, second, mark]) => {
    const before = x;
    if (command !== "V") x = xAxis.value(first);
    if (command !== "H") y = yAxis.value(second ?? first);
    return { command, x, y, since: command === "H" ? before : x, mark };
  });
}

function intervalOf(text) {
  const [start, length, bytes] = text.split(" ").map(Number);
  return { start: start / 1e3, end: (start + length) / 1e3, bits: 8 * bytes };
}

function duration(micros) {
  const [unit, name] = [[1e6, "s"], [1e3, "ms"]].find(([unit]) => micros >= unit) ?? [1, "µs"];
  return `${Number((micros / unit).toPrecision(3))} ${name}`;
}

// These follow ratePlot in traffic.go.
const rateColumns = 104;

function rateSteps(intervals, axis) {
  const width = axis.span / rateColumns;
  const steps = [], to = (x, y) => steps.push({ command: steps.length ? "L" : "M", x, y, since: x, mark: "" });
  to(axis.low, 0);
  for (let i = 0; i < rateColumns; i++) {
    const left = axis.low + i * width, right = left + width;
    const part = ({ start, end }) => Math.max(Math.min(end, right) - Math.max(start, left), 0) / (end - start);
    const rate = (intervals.reduce((sum, interval) => sum + interval.bits * part(interval), 0) / width) * 1e6;
    to(left, rate);
    to(right, rate);
  }
  to(axis.high, 0);
  return steps;
}

function pathOf(steps, x, y) {
  return steps.map((step) => `${step.command === "M" ? "M" : "L"}${x.at(step.x)} ${y.at(step.y)}${step.mark}`).join("");
}

// drawTicks follows axis.Ticks in axis.go.
function drawTicks(group, pattern, axis, transform) {
  const maxTicks = 6;
  const power = 10 ** Math.max(Math.floor(Math.log10(axis.span / maxTicks)), 0);
  const step = power * [1, 2, 5, 10].find((factor) => axis.span / (factor * power) < maxTicks);
  const minimumFractionDigits = Math.max(Math.round(Math.log10(axis.unit)) - Math.floor(Math.log10(step)), 0);
  group.replaceChildren();
  for (let value = Math.ceil(axis.low / step) * step + 0; value <= axis.high; value += step) {
    const tick = group.appendChild(pattern.cloneNode(true));
    tick.setAttribute("transform", transform(axis.at(value)));
    tick.querySelector("text").textContent = (value / axis.unit).toLocaleString("en", { minimumFractionDigits, maximumFractionDigits: minimumFractionDigits });
  }
}
