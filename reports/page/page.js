const MOST_CLIPS = 200;
const loaded = {};
const dialog = document.querySelector("dialog");
const search = dialog.querySelector("input");
let clips = [];

function element(tag, content, properties = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...[content ?? ""].flat());
  return made;
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const numeric = heading.classList.contains("number");
  const descending = heading.ariaSort ? heading.ariaSort === "ascending" : numeric;
  const key = (row) => {
    const text = row.cells[heading.cellIndex].firstChild?.textContent ?? "";
    return numeric ? parseFloat(text) : text;
  };
  const order = (a, b) => (numeric ? a - b : a.localeCompare(b, undefined, { numeric: true }));
  const absent = (row) => Number.isNaN(key(row));
  body.append(...[...body.rows].sort((a, b) => absent(a) - absent(b) || order(key(a), key(b)) * (descending ? -1 : 1)));
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = descending ? "descending" : "ascending";
}

function load(name) {
  return new Promise((resolve, reject) => {
    if (name in loaded) return resolve(loaded[name]);
    const onerror = () => reject(new Error(`provenance/${name}.js is missing. Keep the results folder whole.`));
    document.head.append(element("script", "", { src: `provenance/${name}.js`, onload: () => resolve(loaded[name]), onerror }));
  });
}

function records(columns) {
  return columns.clip_id.map((_, row) => Object.fromEntries(Object.entries(columns).map(([name, values]) => [name, values[row]])));
}

async function clipsOf(run, dataset, condition) {
  const [scores, listed] = await Promise.all([load(`scores-${run}`), load(`clips-${dataset}`)]);
  const byName = new Map(records(listed).map((clip) => [clip.clip_id, clip]));
  const parts = Object.keys(scores).filter((key) => (condition ? key === `${dataset}/${condition}` : key.startsWith(`${dataset}/`)));
  return parts
    .flatMap((key) => records(scores[key]).map((row) => ({ ...byName.get(row.clip_id), ...row, condition: key.split("/")[1] })))
    .map((clip) => ({ ...clip, origin: byName.get(clip.source), wrongBy: (clip.score - clip.threshold) * (clip.label ? -1 : 1) }))
    .sort((a, b) => (a.score === null) - (b.score === null) || b.wrongBy - a.wrongBy);
}

function showClips() {
  const wanted = search.value.toLowerCase();
  const found = clips.filter((clip) => [clip.clip_id, clip.method, clip.identity, clip.sha256].join(" ").toLowerCase().includes(wanted));
  const file = (clip) => [clip.path, element("small", clip.sha256, { className: "hash", title: clip.sha256 })];
  const number = (value) => (value === null ? "none" : value.toPrecision(4));
  const columns = {
    "file and SHA-256": file,
    truth: (clip) => [clip.label ? "fake" : "real", element("small", clip.method)],
    score: (clip) => [
      element("span", number(clip.score), { className: clip.score !== null && clip.threshold !== null && clip.wrongBy > 0 ? "wrong" : "" }),
      element("small", `threshold ${number(clip.threshold)}`),
    ],
    model: (clip) => [`seed ${clip.seed}, fold ${clip.fold}`, element("small", `${clip.condition}, ${clip.crops} crops`)],
    person: (clip) => [clip.identity ?? "", element("small", clip.donor && `donor ${clip.donor}`)],
    "made from": (clip) => (clip.origin ? file(clip.origin) : clip.source),
  };
  dialog.querySelector("thead").replaceChildren(element("tr", Object.keys(columns).map((name) => element("th", name))));
  const rows = found.slice(0, MOST_CLIPS).map((clip) => element("tr", Object.values(columns).map((cell) => element("td", cell(clip)))));
  dialog.querySelector("tbody").replaceChildren(...rows);
  document.getElementById("counted").textContent = `${rows.length} of ${found.length} shown, one for each clip and model. Red is a wrong verdict.`;
}

async function trace({ run, dataset, condition, filter }) {
  const { facts, score_file, ...rest } = runs[run];
  document.getElementById("traced").textContent = [run, dataset && `on ${dataset}`, condition && `(${condition})`].join(" ");
  const listed = [["score file", element("a", `results/${score_file}`, { href: score_file })], ...facts];
  dialog.querySelector("dl").replaceChildren(...listed.flatMap(([name, value]) => [element("dt", name), element("dd", value)]));
  dialog.querySelector("pre").textContent = JSON.stringify(rest, null, 2);
  search.value = filter ?? "";
  clips = [];
  showClips();
  dialog.showModal();
  try {
    clips = dataset ? await clipsOf(run, dataset, condition) : [];
    showClips();
  } catch (error) {
    document.getElementById("counted").textContent = error.message;
  }
}

document.querySelector("main").addEventListener("click", ({ target }) => {
  const link = target.closest("[data-run]");
  if (link) trace(link.dataset);
  else if (target.closest("section th")) sortBy(target.closest("th"));
});
document.querySelector("main").addEventListener("input", ({ target }) => {
  const words = target.value.toLowerCase().split(/\s+/);
  for (const row of target.closest("section").querySelectorAll("tbody tr")) {
    const text = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
});
search.addEventListener("input", showClips);
dialog.addEventListener("click", ({ target, clientX, clientY }) => {
  const box = dialog.getBoundingClientRect();
  if (target === dialog && (clientX < box.left || clientX > box.right || clientY < box.top || clientY > box.bottom)) dialog.close();
});
