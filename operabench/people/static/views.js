// Names and paths are only ever set as text nodes or properties, never as markup.

export const $ = id => document.getElementById(id);
export const isKept = passage => !passage.left_out;
export const isNamed = person => !/^person-\d+$/.test(person.name);
export const count = (n, one, many = `${one}s`) => `${n.toLocaleString("en")} ${n === 1 ? one : many}`;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function clock(seconds) {
  const [h, m, s] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const two = n => String(n).padStart(2, "0");
  return h ? `${h}:${two(m)}:${two(s)}` : `${m}:${two(s)}`;
}

export function summary(passages) {
  const kept = passages.filter(isKept);
  const seconds = kept.reduce((total, one) => total + one.end_s - one.start_s, 0);
  return kept.length ? `${count(kept.length, "passage")}, ${clock(Math.round(seconds))}` : "none kept";
}

export function thumbnail(passage) {
  return element("img", { loading: "lazy", alt: "", draggable: false, src: `thumbnails/${passage.key}` });
}

export function personRow(person) {
  const faces = element("div", { className: "faces" }, ...person.passages.slice(0, 3).map(thumbnail));
  const text = element("div", {}, element("b", { dir: "auto" }, person.name), element("small", {}, summary(person.passages)));
  const row = element("div", { title: person.name }, faces, text);
  row.classList.toggle("out", !person.passages.some(isKept));
  row.classList.toggle("unnamed", !isNamed(person));
  return row;
}

export function passageCard(passage) {
  const { path, start_s, end_s, lips, left_out } = passage;
  const note = left_out ? `left out: ${left_out}` : lips === "no sound" ? lips : lips && `lips ${lips}`;
  return element(
    "div",
    { className: left_out ? "out" : "", title: path },
    thumbnail(passage),
    element("span", { className: "tick", title: "Select", ariaHidden: true }),
    element("small", {}, path.split("/").at(-1)),
    element("small", {}, `${clock(start_s)} · ${(end_s - start_s).toFixed(1)} s`),
    element("small", { className: left_out ? "bad" : lips === "in sync" ? "good" : "" }, note),
  );
}
