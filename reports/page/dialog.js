// The dialog that shows where a clicked number comes from.

const MAX_CLIPS = 200;
const loaded = {}; // The scripts in provenance/ add their data here.
const dialog = document.querySelector("dialog");
const search = dialog.querySelector("input");
const part = (id) => document.getElementById(id);
let source; // The data attributes of the clicked number.
let view;
let clips = [];

function element(tag, content, properties = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...[content ?? ""].flat());
  return made;
}

// `columns` maps each heading to a function that returns a row's cell.
function table(columns, rows) {
  const head = element("tr", Object.keys(columns).map((name) => element("th", name)));
  const body = rows.map((row) => element("tr", Object.values(columns).map((cell) => element("td", cell(row)))));
  return element("table", [element("thead", head), element("tbody", body)]);
}

function rounded(value) {
  if (value === null) return "none";
  return typeof value === "number" && !Number.isInteger(value) ? value.toPrecision(4) : String(value);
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

// Returns the scored clips, the worst first. An empty `dataset` means every dataset.
async function loadClips(run, dataset, conditions) {
  const found = [];
  for (const [key, columns] of Object.entries(await load(`scores-${run}`))) {
    const [name, condition] = key.split("/");
    if ((dataset && name !== dataset) || !conditions.includes(condition)) continue;
    const listed = new Map(records(await load(`clips-${name}`)).map((clip) => [clip.clip_id, clip]));
    for (const row of records(columns)) {
      const clip = { ...listed.get(row.clip_id), ...row, condition };
      const margin = (clip.score - (clip.threshold ?? 0)) * (clip.label ? -1 : 1);
      const wrong = clip.score !== null && clip.threshold !== null && clip.score >= clip.threshold !== Boolean(clip.label);
      found.push({ ...clip, original: listed.get(clip.source), margin, wrong });
    }
  }
  return found.sort((a, b) => (a.score === null) - (b.score === null) || b.margin - a.margin);
}

// Keeps one method's fakes, and the real clips that its row compares them with.
function ofMethod(all, method, samePeople) {
  const isOwn = (clip) => clip.method === method.replace(/^all \(the method\)$/, "all");
  const people = new Set(all.filter(isOwn).map((clip) => clip.group));
  return all.filter((clip) => (clip.label ? isOwn(clip) : !samePeople || people.has(clip.group)));
}

function showClips() {
  const wanted = search.value.toLowerCase();
  const found = clips.filter((clip) => [clip.clip_id, clip.method, clip.identity, clip.sha256].join(" ").toLowerCase().includes(wanted));
  const file = (clip) => [clip.path, element("small", clip.sha256, { className: "hash", title: clip.sha256 })];
  const columns = {
    Score: (clip) => [
      element("span", rounded(clip.score), { className: clip.wrong ? "bad" : "" }),
      element("small", `threshold ${rounded(clip.threshold)}`),
    ],
    Truth: (clip) => [clip.label ? "fake" : "real", element("small", clip.method)],
    "File and SHA-256": file,
    Model: (clip) => [`seed ${clip.seed}, fold ${clip.fold}`, element("small", clip.crops > 1 ? `${clip.condition}, ${clip.crops} crops` : clip.condition)],
    Person: (clip) => [clip.identity ?? "", element("small", clip.donor && `donor ${clip.donor}`)],
    "Made from": (clip) => (clip.original ? file(clip.original) : clip.source),
  };
  const shown = found.slice(0, MAX_CLIPS);
  part("clips").replaceChildren(...(shown.length ? [table(columns, shown)] : []));
  const verdicts = clips.some((clip) => clip.threshold !== null) ? "Red is a wrong verdict." : "There is no threshold, so there are no verdicts.";
  const counted = `${shown.length} of ${found.length} shown, one for each clip and model, the worst first. ${verdicts}`;
  part("counted").textContent = clips.length ? counted : `This run scored no ${view} clips.`;
}

function modelsTable(run) {
  if (view === "costs") {
    return table(Object.fromEntries(Object.keys(run.costs[0]).map((key) => [key, (model) => rounded(model[key])])), run.costs);
  }
  const keys = { Seed: "seed", Fold: "fold", "Epoch kept": "epoch", "Chosen as": "epoch_rule", "Validation AUC": "val_auc" };
  return table(Object.fromEntries(Object.entries(keys).map(([name, key]) => [name, (model) => rounded(model[key])])), run.models);
}

async function showView(name) {
  const [asked, run] = [source, runs[source.run]];
  view = name;
  for (const button of part("views").children) button.ariaPressed = String(button.value === view);
  part("models").replaceChildren(...(view === "costs" || (view === "validation" && run.models.length) ? [modelsTable(run)] : []));
  part("clips").replaceChildren();
  part("counted").textContent = "";
  search.hidden = view === "costs";
  if (view === "costs") return;
  const conditions = view === "validation" ? ["validation"] : source.dataset ? source.conditions.split(" ") : ["clean"];
  try {
    const found = await loadClips(source.run, view === "test" ? source.dataset : "", conditions);
    if (asked !== source || name !== view) return; // Something else was clicked meanwhile.
    clips = source.method && view === "test" ? ofMethod(found, source.method, "samePeople" in source) : found;
    showClips();
  } catch (error) {
    part("counted").textContent = error.message;
  }
}

function openDialog(button) {
  source = button.dataset;
  const run = runs[source.run];
  const where = [source.dataset && `on ${source.dataset}`, source.method && `method ${source.method}`, source.conditions];
  part("dialog-title").textContent = run.name;
  const value = source.metric ? [`${source.metric} `, element("b", button.textContent), ` ${button.nextElementSibling?.textContent ?? ""} `] : [];
  part("clicked").replaceChildren(...value, element("span", where.filter(Boolean).join(", "), { className: "quiet" }));
  const warnings = source.dataset ? (run.warnings[source.dataset] ?? []) : source.conditions ? Object.values(run.warnings).flat() : [];
  part("warnings").replaceChildren(...[...new Set([...warnings, ...run.notes])].map((text) => element("p", text, { className: "caveat unsure" })));
  const files = { ...run.files, ...(source.dataset && { "data checks": `data/${source.dataset}/validation.json` }) };
  part("links").replaceChildren(...Object.entries(files).map(([name, path]) => element("a", name, { href: `../${path}`, title: path })));
  const facts = run.versions ? [...run.facts, ["trained with", run.versions]] : run.facts;
  dialog.querySelector("dl").replaceChildren(...facts.flatMap(([name, text]) => [element("dt", name), element("dd", text)]));
  dialog.querySelector("pre").textContent = JSON.stringify({ ...run.parameters, models: run.models }, null, 2);
  dialog.querySelector("[value=costs]").hidden = !run.costs.length;
  search.value = source.filter ?? "";
  showView(source.dataset ? "test" : source.conditions || "costs");
  dialog.showModal();
  dialog.scrollTop = 0;
}

document.querySelector("main").addEventListener("click", ({ target }) => {
  const button = target.closest("[data-run]");
  if (button) openDialog(button);
});
search.addEventListener("input", showClips);
part("views").addEventListener("click", ({ target }) => target.value && showView(target.value));
dialog.addEventListener("click", ({ target, clientX, clientY }) => {
  const box = dialog.getBoundingClientRect();
  if (target === dialog && (clientX < box.left || clientX > box.right || clientY < box.top || clientY > box.bottom)) dialog.close();
});
