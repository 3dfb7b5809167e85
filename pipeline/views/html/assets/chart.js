// Draws pipeline/views/html/charts.py as SVG. Every text goes in as a text node, never as markup.

const MARGIN = { left: 68, right: 10, top: 6, bottom: 32 };
const ROW_HEIGHT = 20, TICK_WIDTH = 95, CHAR_WIDTH = 6.2, PRINT_WIDTH = 680, NARROWEST_WIDTH = 200;
const LOAD_LEVELS = [1, 2, 5, 10, 25];
const DOTS = {
  circle: (r) => `m${-r} 0a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`,
  square: (r) => `m${-r} ${-r}h${2 * r}v${2 * r}h${-2 * r}z`,
  triangle: (r) => `m0 ${-1.3 * r}l${1.2 * r} ${2.2 * r}h${-2.4 * r}z`,
  diamond: (r) => `m0 ${-1.5 * r}l${1.5 * r} ${1.5 * r}l${-1.5 * r} ${1.5 * r}l${-1.5 * r} ${-1.5 * r}z`,
};

function svg(parent, name, attributes, text) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  if (text) element.textContent = text;
  return parent.appendChild(element);
}

const box = (x0, x1, y0, y1) => `M${x0} ${y0}H${x1}V${y1}H${x0}z`;
const cut = (text, chars) => (text.length > chars ? `${text.slice(0, Math.max(chars - 1, 0))}…` : text);

/** One SVG. `rows` holds what can be pointed at: for each trace, its boxes from left to right. */
class Plot {
  constructor(element, timeline) {
    Object.assign(this, { element, timeline, isTimed: true, rows: [], labels: [] });
  }

  draw(width = Math.max(this.element.clientWidth, NARROWEST_WIDTH)) {
    const left = this.element.closest(".wide") && width > 600 ? this.timeline.labelWidth : MARGIN.left;
    Object.assign(this, { width, left, right: width - MARGIN.right, current: null });
    this.layOut();
    this.element.replaceChildren();
    this.root = svg(this.element, "svg", { viewBox: `0 0 ${width} ${this.bottom + this.below}` });
    // An inner SVG clips what lies outside the zoom.
    const [x, wide, height] = [this.left - 4, this.right - this.left + 8, this.bottom + 4];
    const [axes, frame] = [svg(this.root, "g", {}), { x, width: wide, height, viewBox: `${x} 0 ${wide} ${height}` }];
    this.rows = this.paint(axes, svg(this.root, "svg", frame)).filter((row) => row.length);
    this.cursor = svg(this.root, "path", { class: "cursor" });
    this.selection = svg(this.root, "path", { class: "selection" });
    this.ring = svg(this.root, "path", { class: "ring" });
  }

  get below() {
    return MARGIN.bottom;
  }

  get range() {
    return this.timeline.range;
  }

  pixel(x) {
    const [low, high] = this.range;
    return Math.round(10 * (this.left + ((x - low) / (high - low)) * (this.right - this.left))) / 10;
  }

  offset(pixel) {
    const [low, high] = this.range;
    const share = Math.min(Math.max((pixel - this.left) / (this.right - this.left), 0), 1);
    return low + share * (high - low);
  }

  /** The indexes of a trace's values that lie within the zoom. */
  visible({ x, y, until }) {
    const [low, high] = this.range;
    return [...x.keys()].filter((n) => y[n] !== null && x[n] <= high && (until ?? x)[n] >= low);
  }

  when(x, until) {
    const { clock, origin } = this.timeline.axis;
    if (until === undefined || until === x) return timeText(clock, origin + x);
    const [start, end] = [x, until].map((at) => (until - x > 5 ? Math.round(origin + at) : origin + at));
    return `${timeText(clock, start)}, for ${spanText(end - start)}`;
  }

  paintTimes(axes) {
    const { clock, origin, marks } = this.timeline.axis;
    const most = Math.max((this.right - this.left) / TICK_WIDTH, 2.5);
    const ticks = timeTicks(clock, origin + this.range[0], origin + this.range[1], most);
    this.paintTicks(axes, ticks.map(([time, ...texts]) => [time - origin, ...texts]));
    for (const { kind, x, until } of marks) {
      if (until === undefined && x >= this.range[0] && x <= this.range[1] && (kind === "deploy" || marks.length < 30)) {
        svg(axes, "path", { class: `rule ${kind}`, d: `M${this.pixel(x)} 0V${this.bottom}` });
      }
    }
  }

  paintTicks(axes, ticks) {
    svg(axes, "path", { class: "base", d: `M${this.left} ${this.bottom}H${this.right}` });
    for (const [at, ...texts] of ticks) {
      const x = this.pixel(at);
      svg(axes, "path", { class: "base", d: `M${x} ${this.bottom}v4` });
      texts.forEach((text, line) => {
        const inside = Math.min(x, this.width - (text.length * CHAR_WIDTH) / 2);
        if (text) svg(axes, "text", { class: "middle", x: inside, y: this.bottom + 15 + 13 * line }, text);
      });
    }
  }
}

const spanText = (seconds) =>
  seconds < 120 ? WRITERS.seconds(seconds)
  : seconds < 7200 ? `${threeDigits(seconds / 60)} min`
  : seconds < 2 * DAY ? `${threeDigits(seconds / 3600)} h`
  : `${threeDigits(seconds / DAY)} d`;

/** Lines, areas, dots and bars. */
class ValuePlot extends Plot {
  constructor(element, timeline, chart) {
    super(element, timeline);
    Object.assign(this, { chart, isTimed: !chart.categories });
    this.switches = [...element.parentNode.querySelectorAll(".legend input")];
    this.switches.forEach((input) => input.addEventListener("change", () => this.draw()));
  }

  get range() {
    return this.isTimed ? this.timeline.range : [-0.5, this.chart.categories.length - 0.5];
  }

  layOut() {
    this.bottom = this.chart.wide && this.width > 500 ? 170 : 140;
  }

  paint(axes, area) {
    const { limit, unit, categories } = this.chart;
    this.traces = this.chart.traces.filter((_, n) => this.switches[n].checked);
    const shown = this.traces.map((trace) => this.visible(trace));
    const values = this.traces.flatMap((trace, n) => shown[n].map((index) => trace.y[index]));
    const { ticks, share } = valueScale(limit ? [...values, limit] : values, this.chart);
    this.level = (value) => Math.round(10 * (this.bottom - share(value) * (this.bottom - MARGIN.top))) / 10;
    for (const [value, text] of values.length ? ticks : []) {
      svg(axes, "path", { class: "grid", d: `M${this.left} ${this.level(value)}H${this.right}` });
      svg(axes, "text", { class: "end", x: this.left - 6, y: this.level(value) + 4 }, text);
    }
    if (!values.length) svg(axes, "text", { class: "middle", x: this.width / 2, y: 70 }, "No data here");
    if (limit) {
      svg(axes, "path", { class: "rule limit", d: `M${this.left} ${this.level(limit)}H${this.right}` });
      svg(this.root, "text", { class: "limit", x: this.left + 4, y: this.level(limit) - 4 }, `limit ${WRITERS[unit](limit)}`);
    }
    if (this.isTimed) this.paintTimes(axes);
    else {
      const room = CHAR_WIDTH * (Math.max(...categories.map(({ length }) => length)) + 2);
      const every = Math.ceil((room * categories.length) / (this.right - this.left));
      this.paintTicks(axes, [...categories.entries()].filter(([n]) => n % every === 0));
    }
    return this.traces.map((trace, n) => {
      const boxes = shown[n].map((index) => this.boxOf(trace, index));
      svg(area, "path", { class: `trace ${trace.shape} ${trace.colour}`, d: this.path(trace, boxes) });
      return boxes;
    });
  }

  boxOf(trace, n) {
    const [x, y, half] = [trace.x[n], this.level(trace.y[n]), trace.shape === "bars" ? 0.42 : 0];
    const [x0, x1] = [this.pixel(x - half), this.pixel(trace.until?.[n] ?? x + half)];
    return { x0, x1, y0: y, y1: half ? this.bottom : y, href: trace.hrefs?.[n], tell: () => this.tell(trace, n) };
  }

  path(trace, boxes) {
    const { shape, x, y, until } = trace;
    if (shape in DOTS) {
      const dot = DOTS[shape](boxes.length < 300 ? 3 : 1.8);
      return boxes.map(({ x0, y0 }) => `M${x0} ${y0}${dot}`).join("");
    }
    if (shape === "bars") return boxes.map(({ x0, x1, y0, y1 }) => box(x0, x1, y0, y1)).join("");
    if (shape === "area") return boxes.map(({ x0, x1, y0 }) => box(x0, x1, y0, this.bottom)).join("");
    // A line goes on past the zoom's edge, and breaks at a gap. One point alone shows as a dash.
    const joins = (n) => n > 0 && y[n - 1] !== null && !(until && x[n] > until[n - 1] + 0.01);
    return x.map((at, n) => {
      if (y[n] === null) return "";
      const point = `${this.pixel(at)} ${this.level(y[n])}`;
      return (joins(n) ? `L${point}` : `M${point}m-1 0h2`) + (until ? `H${this.pixel(until[n])}` : "");
    }).join("");
  }

  /** With the values that the other lines have at that time. */
  tell(trace, n) {
    const { unit, categories } = this.chart;
    const values = this.traces.map((other) => {
      const index = other === trace ? n : trace.hrefs || other.hrefs ? -1 : other.x.indexOf(trace.x[n]);
      return index >= 0 && other.y[index] !== null && `${other.name}: ${WRITERS[unit](other.y[index])}`;
    });
    const when = categories?.[trace.x[n]] ?? (trace.hrefs ? "began at " : "") + this.when(trace.x[n], trace.until?.[n]);
    return [...values, when, trace.remarks?.[n]];
  }
}

/** A row of cells for each app, host or JVM. */
class HeatMap extends Plot {
  constructor(element, timeline, { traces }) {
    super(element, timeline);
    Object.assign(this, { traces, labels: traces.map(({ name }) => name) });
  }

  layOut() {
    this.left = Math.max(this.left, Math.min(this.timeline.labelWidth, this.width * 0.38));
    this.bottom = ROW_HEIGHT * this.traces.length;
  }

  paint(axes, area) {
    const levels = Array(LOAD_LEVELS.length + 1).fill("");
    const rows = this.traces.map((trace, row) => {
      const [y0, y1] = [row * ROW_HEIGHT + 1, (row + 1) * ROW_HEIGHT - 1];
      const name = cut(trace.name, Math.floor((this.left - 10) / CHAR_WIDTH));
      svg(svg(axes, "a", { href: trace.href, tabindex: -1 }), "text", { class: "end", x: this.left - 8, y: y1 - 5 }, name);
      svg(area, "path", { class: "unknown", d: box(this.left, this.right, y0, y1) });
      return this.visible(trace).map((n) => {
        const [x0, x1] = [Math.max(this.pixel(trace.x[n]), this.left), Math.min(this.pixel(trace.until[n]), this.right)];
        levels[LOAD_LEVELS.filter((level) => trace.y[n] >= level).length] += box(x0, x1, y0, y1);
        const tell = () => [`${trace.name}: ${WRITERS.percent(trace.y[n])}`, this.when(trace.x[n], trace.until[n])];
        return { x0, x1, y0, y1, href: trace.href, tell };
      });
    });
    levels.forEach((d, level) => svg(area, "path", { class: `cells level-${level}`, d }));
    this.paintTimes(axes);
    return rows;
  }
}

/** Restarts, deploys and findings, in lanes above the charts. */
class MarkPlot extends Plot {
  constructor(element, timeline) {
    super(element, timeline);
    this.labels = [...new Set(timeline.axis.marks.map(({ lane }) => lane))];
  }

  get below() {
    return 2;
  }

  layOut() {
    this.bottom = ROW_HEIGHT * this.labels.length;
  }

  paint(axes, area) {
    return this.labels.map((lane, row) => {
      const [y0, y1] = [row * ROW_HEIGHT + 2, (row + 1) * ROW_HEIGHT - 2];
      const inZoom = ({ x, until = x }) => x <= this.range[1] && until >= this.range[0];
      const marks = this.timeline.axis.marks.filter((mark) => mark.lane === lane && inZoom(mark));
      svg(axes, "path", { class: "grid", d: `M${this.left} ${y1}H${this.right}` });
      const boxes = marks.sort((a, b) => a.x - b.x).map(({ kind, text, x, until, href }) => {
        const x0 = Math.min(Math.max(this.pixel(x), this.left), this.right - 4);
        const x1 = Math.max(Math.min(this.pixel(until ?? x), this.right), x0 + 4);
        const dot = DOTS[kind === "deploy" ? "diamond" : "triangle"](4);
        const d = until === undefined ? `M${x0} ${(y0 + y1) / 2}${dot}` : box(x0, x1, y0, y1);
        svg(area, "path", { class: `mark ${kind}`, d });
        return { x0, x1, y0, y1, href, tell: () => [lane, text, this.when(x, until)] };
      });
      // On a phone the margin is too narrow for a finding's code, so that goes on its first bar.
      const width = lane.length * CHAR_WIDTH;
      const x = width < this.left ? this.left - 8 : Math.min((boxes[0]?.x0 ?? 0) + 5 + width, this.right);
      svg(this.root, "text", { class: "lane end", x, y: y1 - 4 }, lane);
      return boxes;
    });
  }
}
