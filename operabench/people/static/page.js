import { Listbox } from "./listbox.js";
import { play, stopPlaying } from "./player.js";
import { request } from "./request.js";
import { $, count, isKept, isNamed, passageCard, personRow, summary, thumbnail } from "./views.js";

const people = new Listbox($("people"), personRow);
const passages = new Listbox($("passages"), passageCard);
const targets = new Listbox($("targets"), personRow, $("target"));
const FILTERS = {
  all: () => true,
  unnamed: person => !isNamed(person) && person.passages.some(isKept),
  named: isNamed,
  rejected: person => !person.passages.every(isKept),
};
const selected = new Set();
let state = { people: [] };
let anchor = 0;
let saving = false;

const folded = text => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().trim();
const ownerOf = key => state.people.find(person => person.passages.some(one => one.key === key));
/** The passages that an action applies to: those selected, or else all the person's. */
const chosen = () => people.active.passages.filter(one => !selected.size || selected.has(one.key));
const chosenText = () => (selected.size ? `${count(selected.size, "passage")} of ` : "") + people.active.name;

function matching(text) {
  const wanted = folded(text);
  if (!wanted) return state.people;
  const byName = state.people.filter(person => folded(person.name).includes(wanted));
  const inRecording = state.people.filter(person => person.passages.some(one => folded(one.path).includes(wanted)));
  return [...new Set([...byName, ...inRecording])];
}

// Showing

/** Shows the state, with the person who has the passage `key` open, or else whoever is now in the same place. */
function showPeople(key, place = people.index) {
  const shown = matching($("search").value).filter(FILTERS[$("filter").value]);
  const index = shown.indexOf(ownerOf(key));
  people.show(shown, index < 0 ? place : index);
  const kept = state.people.filter(person => person.passages.some(isKept));
  const footage = summary(state.people.flatMap(person => person.passages));
  $("totals").textContent = `${count(kept.length, "person", "people")}, ${kept.filter(isNamed).length} named · ${footage}`;
  $("files").textContent = `Every edit is saved at once to ${state.files.join(" and ")}.`;
  $("undo").disabled = !state.can_undo;
  showPerson();
}

function showPerson() {
  const person = people.active;
  people.mark();
  selected.clear();
  $("person").hidden = !person;
  const inOrder = (person?.passages ?? []).toSorted((a, b) => a.path.localeCompare(b.path) || a.start_s - b.start_s);
  const samePerson = inOrder.some(one => passages.items.some(old => old.key === one.key));
  if (!samePerson) stopPlaying();
  passages.show(inOrder, samePerson ? passages.index : 0);
  anchor = passages.index;
  if (!person) return;
  $("name").value = person.name;
  showSelection();
}

function showSelection() {
  const all = people.active.passages;
  passages.mark(one => selected.has(one.key));
  $("move").firstChild.textContent = selected.size ? "Move to…" : "Merge into…";
  $("reject").firstChild.textContent = (chosen().some(isKept) ? "Reject" : "Restore") + (selected.size ? "" : " person");
  $("move").disabled = state.people.length < 2;
  $("split").disabled = !selected.size || selected.size === all.length;
  $("scope").textContent = selected.size
    ? `${selected.size.toLocaleString("en")} of ${count(all.length, "passage")} selected`
    : "Tick passages to act on only those.";
}

function say(text, className = "") {
  Object.assign($("status"), { textContent: text, className });
}

// The server

async function load() {
  try {
    const fresh = await (await request("people")).json();
    if (fresh.version === state.version || saving) return;
    state = fresh;
    $("picker").close();
    showPeople(passages.active?.key);
  } catch (error) {
    say(error.message, "bad");
  }
}

/** Saves an edit of these passages, and returns whether that worked. `describe` words it once it is saved. */
async function save(action, changed, name, describe) {
  if (saving) {
    say("The last edit is still being saved. Try again.", "bad");
    return false;
  }
  const keys = new Set(changed.map(one => one.key));
  const body = JSON.stringify({ version: state.version, action, keys: [...keys], name });
  saving = true;
  say("Saving…");
  try {
    const fresh = await (await request("people", { method: "POST", body })).json();
    // The user may have moved on meanwhile, and begun to type the next name.
    const own = people.active?.passages ?? [];
    const stayed = own.some(one => keys.has(one.key));
    const typed = !stayed && document.activeElement === $("name") ? $("name").value : null;
    state = fresh;
    showPeople((own.find(one => !keys.has(one.key)) ?? own[0])?.key);
    if (typed !== null && $("name").value !== typed) $("name").value = typed;
    say(describe(ownerOf(changed[0]?.key)), "good");
    return true;
  } catch (error) {
    saving = false;
    if (error.status === 409) await load();
    say(error.message, "bad");
    return false;
  } finally {
    saving = false;
    if (document.activeElement === document.body || document.activeElement.disabled) $("people").focus();
  }
}

// Edits

function moveTo(name) {
  const [what, partial] = [chosenText(), selected.size];
  const verb = name === null ? "Split off" : partial ? "Moved" : "Merged";
  const joining = name === null ? "as" : partial ? "to" : "into";
  return save("assign", chosen(), name, owner => `${verb} ${what} ${joining} ${owner.name}.`);
}

function toggleRejected() {
  const [what, own] = [chosenText(), chosen()];
  if (own.some(isKept)) return save("reject", own.filter(isKept), null, () => `Rejected ${what}.`);
  // Restoring a person does not bring back the passages that cutting left out, unless there are no others.
  const rejected = own.filter(one => one.left_out === "rejected");
  return save("restore", selected.size || !rejected.length ? own : rejected, null, () => `Restored ${what}.`);
}

function showTargets() {
  targets.show(matching($("target").value).filter(person => person !== people.active), 0);
  targets.mark();
}

function pickTarget() {
  if (!targets.active) return;
  $("picker").close();
  moveTo(targets.active.name);
}

$("move").onclick = () => {
  $("question").textContent = selected.size ? `Move ${chosenText()} to whom?` : `Merge ${chosenText()} into whom?`;
  $("moving").replaceChildren(...chosen().slice(0, 3).map(thumbnail));
  $("target").value = "";
  $("picker").showModal();
  showTargets();
};
$("split").onclick = () => moveTo(null);
$("reject").onclick = toggleRejected;
$("undo").onclick = () => save("undo", [], null, () => "Undid the last edit.");
$("naming").onsubmit = async event => {
  event.preventDefault();
  const person = people.active;
  $("people").focus();
  const describe = owner =>
    owner.passages.length > person.passages.length
      ? `Merged ${person.name} into ${owner.name}, who had that name.`
      : `${person.name} is now called ${owner.name}.`;
  if (!(await save("assign", person.passages, $("name").value, describe)) && people.active === person) $("name").focus();
};

// Moving about

function select(event) {
  if (event.shiftKey) {
    const [low, high] = [anchor, passages.index].toSorted((a, b) => a - b);
    for (const one of passages.items.slice(low, high + 1)) selected.add(one.key);
  } else {
    if (!selected.delete(passages.active.key)) selected.add(passages.active.key);
    anchor = passages.index;
  }
  showSelection();
}

$("search").oninput = $("filter").onchange = () => showPeople(null, 0);
$("search").onkeydown = event => {
  if (event.isComposing || !["Enter", "ArrowDown"].includes(event.key)) return;
  event.preventDefault();
  $("people").focus();
};
$("name").onkeydown = event => {
  if (event.key !== "Escape" || event.isComposing) return;
  $("name").value = people.active.name;
  $("people").focus();
};
$("people").onclick = $("people").onkeydown = event => {
  if (people.follow(event)) showPerson();
  else if (["Enter", "ArrowRight"].includes(event.key)) $("passages").focus();
};
$("passages").onclick = event => {
  if (!passages.follow(event)) return;
  if (event.shiftKey || event.ctrlKey || event.metaKey || event.target.matches(".tick")) select(event);
  else play(passages.active);
};
$("passages").onkeydown = event => {
  if (passages.follow(event)) {
    if (event.shiftKey) select(event);
    else anchor = passages.index;
    return;
  }
  if (event.key === "Enter") play(passages.active);
  else if (event.key === " ") select(event);
  else if (event.key === "Escape" && !selected.size) $("people").focus();
  else if (event.key === "Escape") selected.clear();
  else if (event.key === "a" && (event.ctrlKey || event.metaKey)) passages.items.forEach(one => selected.add(one.key));
  else return;
  event.preventDefault();
  showSelection();
};
$("target").oninput = showTargets;
$("target").onkeydown = event => {
  if (event.isComposing) return;
  if (targets.follow(event)) targets.mark();
  else if (event.key === "Enter") {
    event.preventDefault();
    pickTarget();
  }
};
$("targets").onclick = event => targets.follow(event) && pickTarget();
$("cancel").onclick = () => $("picker").close();

document.onkeydown = event => {
  if (event.target.matches("input, select") || $("picker").open || event.altKey || event.repeat) return;
  const key = event.key.toLowerCase();
  const plain = { "/": "search", n: "name", m: "move", s: "split", x: "reject", u: "undo" };
  const control = $(event.ctrlKey || event.metaKey ? key === "z" && !event.shiftKey && "undo" : plain[key]);
  if (!control?.checkVisibility()) return;
  event.preventDefault();
  if (!control.matches("input")) return control.click();
  control.focus();
  control.select();
};
// Cutting again, or another tab, may have changed the people.
addEventListener("focus", load);
await load();
$("people").focus();
