// Results are replaced as they arrive, so these listeners sit on the document.

// A click on a timeline, or on one of its stretches, plays the video from that moment.
document.addEventListener("click", (event) => {
  const control = event.target.closest(".timeline svg, .timeline button");
  const video = control?.closest(".player").querySelector("video");
  if (!video) return;
  const { left, width } = control.getBoundingClientRect();
  video.currentTime = control.dataset.time ?? ((event.clientX - left) / width) * control.viewBox.baseVal.width;
  video.play().catch(() => {}); // Pausing at once, or a damaged file, rejects the promise. The player shows both.
});

// Media events do not bubble, so this one is captured.
document.addEventListener(
  "timeupdate",
  ({ target: video }) => {
    for (const playhead of video.parentElement?.querySelectorAll(".playhead") ?? []) {
      playhead.setAttribute("d", `M${video.currentTime},0V100`);
    }
  },
  true,
);

// Files may be dropped anywhere. Outside the drop area, the browser would leave the page to open them.
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  if (event.defaultPrevented) return;
  event.preventDefault();
  const input = document.querySelector("#upload input[type=file]");
  if (!input || !event.dataTransfer.files.length) return;
  input.files = event.dataTransfer.files;
  input.dispatchEvent(new Event("change", { bubbles: true }));
});
