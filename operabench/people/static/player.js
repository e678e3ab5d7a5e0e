import { request } from "./request.js";
import { $, clock } from "./views.js";

const player = $("player");
let loading = new AbortController();

function caption(textContent, className = "quiet") {
  Object.assign($("playing"), { textContent, className });
}

export function stopPlaying() {
  loading.abort();
  URL.revokeObjectURL(player.src);
  player.removeAttribute("src");
  player.load();
  player.hidden = $("part").hidden = true;
  caption("Click a passage to play it. A ring marks its person at the start.");
}

export function play(passage) {
  const { start_s, end_s, parts } = passage;
  stopPlaying();
  const starts = Array.from({ length: parts }, (_, part) => start_s + (part * (end_s - start_s)) / parts);
  $("part").replaceChildren(...starts.map((start, part) => new Option(`Part ${part + 1} of ${parts}, from ${clock(start)}`)));
  $("part").hidden = parts === 1;
  $("part").onchange = () => playPart(passage, $("part").selectedIndex);
  playPart(passage, 0);
}

async function playPart(passage, part) {
  const { key, path, start_s, end_s, parts } = passage;
  loading.abort();
  const { signal } = (loading = new AbortController());
  const download = async number => (await request(`videos/${key}/${number}`, { signal })).blob();
  const title = `${path}, ${clock(start_s)} to ${clock(end_s)}`;
  Object.assign(player, { hidden: false, onended: null });
  $("part").selectedIndex = part;
  caption(`Preparing ${title}…`);
  try {
    const video = await download(part);
    URL.revokeObjectURL(player.src);
    player.src = URL.createObjectURL(video);
    caption(title);
    if (part + 1 < parts) {
      player.onended = () => playPart(passage, part + 1);
      // The server keeps it. An error is shown when its turn comes.
      download(part + 1).catch(() => {});
    }
    await player.play();
  } catch (error) {
    if (signal.aborted || ["AbortError", "NotAllowedError"].includes(error.name)) return;
    player.hidden = true;
    caption(`${path} cannot be played: ${error.message}`, "bad");
  }
}
