// The page's explorer. Users' text reaches the document only as textContent.
(() => {
  const MOST_LISTED = 500;
  const AREA = { left: 70, right: 885, top: 12, bottom: 335 };
  const MARKS = ["M-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0", "M-3.5-3.5h7v7h-7z", "M0-4.5 4 3.5h-8z", "M0-5 5 0 0 5-5 0z"];
  const byId = (id) => document.getElementById(id);
  const data = JSON.parse(byId("data").textContent);
  const columnNamed = (name) => data.columns.find((column) => column.name === name);
  const kernelOf = columnNamed("kernel").values;
  const kernels = [...new Set(kernelOf)];
  const hidden = new Set();
  let sorting = null;

  const numberOf = (value) => (value === null || value === "" ? NaN : Number(value));
  const textOf = (value) => String(typeof value === "number" && !Number.isInteger(value) ? Number(value.toPrecision(4)) : (value ?? ""));
  const isNumeric = (column) => column.values.every((value) => value === null || !isNaN(value));

  function add(parent, tag, attributes = {}, text = "") {
    const isDrawn = tag === "svg" || parent instanceof SVGElement;
    const element = isDrawn ? document.createElementNS(byId("plot").namespaceURI, tag) : document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text;
    return parent.appendChild(element);
  }

  function addMark(parent, kernel, x, y) {
    const style = kernels.indexOf(kernel);
    const colour = data.colours[style % data.colours.length];
    const fill = style % 2 ? "#fff" : colour;
    return add(parent, "path", { d: MARKS[style % MARKS.length], transform: `translate(${x} ${y})`, fill, stroke: colour, "stroke-width": 1.4 });
  }

  // A term is a word of any cell, or a column, one of < > =, and a value.
  function testFor(term) {
    const [, name, sign, wanted] = term.match(/^(\w+)([<>]=?|=)(.*)$/) ?? [];
    const column = columnNamed(name);
    if (!column) return (row) => data.columns.some((any) => textOf(any.values[row]).toLowerCase().includes(term.toLowerCase()));
    return (row) => {
      const difference = numberOf(column.values[row]) - Number(wanted);
      const isEqual = difference === 0 || textOf(column.values[row]) === wanted;
      return (sign.includes("=") && isEqual) || (sign[0] === "<" && difference < 0) || (sign[0] === ">" && difference > 0);
    };
  }

  function chosenRows() {
    const tests = byId("filter").value.split(" ").filter(Boolean).map(testFor);
    const isChosen = (row) => data.facetOf[row] === byId("facet").selectedIndex && !hidden.has(kernelOf[row]);
    return [...kernelOf.keys()].filter((row) => isChosen(row) && tests.every((test) => test(row)));
  }

  function scaleFor(values, from, to) {
    const least = values.reduce((a, b) => Math.min(a, b));
    const most = values.reduce((a, b) => Math.max(a, b));
    const isLog = least > 0 && most > 10 * least;
    const forward = isLog ? Math.log10 : Number;
    const margin = 0.04 * (forward(most) - forward(least) || Math.abs(most) || 1);
    const low = forward(least) - margin;
    const high = forward(most) + margin;
    const unit = 10 ** Math.floor(Math.log10((high - low) / 3));
    const step = isLog ? 1 : unit * [1, 2, 5, 10].find((factor) => (high - low) / (unit * factor) < 8);
    const factors = high - low < 3 ? [1, 2, 5] : [1];
    const round = [];
    for (let i = Math.floor(low / step); i * step <= high; i++) round.push(...(isLog ? factors.map((factor) => factor * 10 ** i) : [i * step]));
    const tics = round.filter((tic) => forward(tic) >= low && forward(tic) <= high);
    return { tics, place: (value) => from + ((forward(value) - low) / (high - low)) * (to - from) };
  }

  function drawPlot(rows) {
    const plot = byId("plot");
    const [x, y] = ["x", "y"].map((axis) => columnNamed(byId(axis).value));
    const points = x && y ? rows.map((row) => ({ row, x: numberOf(x.values[row]), y: numberOf(y.values[row]) })) : [];
    const drawn = points.filter((point) => !isNaN(point.x + point.y));
    plot.replaceChildren();
    byId("point").textContent = drawn.length ? "Hover over a point to see its run." : "No row has both of these columns.";
    if (!drawn.length) return;
    const across = scaleFor(drawn.map((point) => point.x), AREA.left, AREA.right);
    const up = scaleFor(drawn.map((point) => point.y), AREA.bottom, AREA.top);
    for (const tic of up.tics) {
      add(plot, "line", { x1: AREA.left, x2: AREA.right, y1: up.place(tic), y2: up.place(tic), stroke: "#e0e0e0" });
      add(plot, "text", { x: AREA.left - 6, y: up.place(tic) + 4, "text-anchor": "end" }, textOf(tic));
    }
    for (const tic of across.tics) add(plot, "text", { x: across.place(tic), y: AREA.bottom + 16, "text-anchor": "middle" }, textOf(tic));
    add(plot, "text", { x: (AREA.left + AREA.right) / 2, y: AREA.bottom + 38, "text-anchor": "middle" }, x.label);
    add(plot, "text", { transform: `translate(12 ${AREA.bottom / 2}) rotate(-90)`, "text-anchor": "middle" }, y.label);
    for (const point of drawn) {
      const mark = addMark(plot, kernelOf[point.row], across.place(point.x), up.place(point.y));
      const [tuning, flags] = ["tuning", "flags"].map((name) => columnNamed(name)?.values[point.row]);
      const words = [data.inputOf[point.row], kernelOf[point.row], tuning, `${y.name} ${textOf(point.y)}`, `${x.name} ${textOf(point.x)}`, flags];
      const text = words.filter(Boolean).join(" · ");
      add(mark, "title", {}, text);
      mark.onmouseover = () => (byId("point").textContent = text);
    }
  }

  function listRows(rows) {
    const body = byId("rows").tBodies[0];
    if (sorting) rows.sort((a, b) => compareCells(String(sorting.column.values[a] ?? ""), String(sorting.column.values[b] ?? ""), sorting.sign));
    body.replaceChildren();
    for (const row of rows.slice(0, MOST_LISTED)) {
      const line = add(body, "tr");
      for (const { values } of data.columns) add(line, "td", { class: typeof values[row] === "number" ? "n" : "t" }, textOf(values[row]));
    }
    const listed = rows.length > MOST_LISTED ? `, of which the first ${MOST_LISTED} are listed` : "";
    byId("count").textContent = `Rows: ${rows.length}${listed}.${data.cut ? " This page has only a part of results.csv." : ""}`;
  }

  function update() {
    const rows = chosenRows();
    drawPlot(rows);
    listRows(rows);
  }

  function chooseFacet() {
    const wanted = [data.facets[byId("facet").selectedIndex].x, "size", "time_s"];
    byId("x").value = wanted.find((name) => columnNamed(name) && isNumeric(columnNamed(name)));
    update();
  }

  for (const facet of data.facets) add(byId("facet"), "option", {}, facet.title);
  for (const column of data.columns.filter(isNumeric))
    for (const axis of ["x", "y"]) add(byId(axis), "option", {}, column.name);
  for (const kernel of kernels) {
    const label = add(byId("kernels"), "label");
    const box = add(label, "input", { type: "checkbox", checked: "" });
    addMark(add(label, "svg", { width: 14, height: 12 }), kernel, 7, 6);
    label.append(kernel);
    box.onchange = () => {
      hidden[box.checked ? "delete" : "add"](kernel);
      update();
    };
  }
  const heads = add(byId("rows").tHead, "tr");
  for (const column of data.columns) {
    const head = add(heads, "th", { class: isNumeric(column) ? "n" : "t" });
    add(head, "button", {}, column.name);
    head.onclick = (event) => {
      event.stopPropagation();
      sorting = { column, sign: turnSorting(head) };
      update();
    };
  }
  byId("y").value = columnNamed("speedup") && kernels.length > 1 ? "speedup" : "time_s";
  byId("facet").onchange = chooseFacet;
  byId("x").onchange = byId("y").onchange = byId("filter").oninput = update;
  chooseFacet();
})();
