// Freezes, for a screenshot, what moves without a script: animations, video and the caret. A browser setting keeps GIFs
// and SVG animations from starting.

/** A closed shadow root is accessible only when it is attached. @type {WeakMap<Element, ShadowRoot>} */
const closedShadowRoots = new WeakMap();
/** The callback that unfreezes each frozen object. @type {Map<object, () => void>} */
const unfreezeCallbacks = new Map();

function installShadowRootTracking() {
  observeMethodCalls(Element.prototype, "attachShadow", (root, host) => closedShadowRoots.set(host, root));
}

/** @param {Element} host */
function getShadowRoot(host) {
  return host.shadowRoot ?? closedShadowRoots.get(host);
}

/** Returns the document and every shadow root in it. */
function getAllRoots() {
  /** @type {(Document | ShadowRoot)[]} */
  const roots = [document];
  for (const root of roots) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT);
    while (walker.nextNode()) {
      const shadowRoot = getShadowRoot(/** @type {Element} */ (walker.currentNode));
      if (shadowRoot) roots.push(shadowRoot);
    }
  }
  return roots;
}

/** @param {string} css */
function queryAllRoots(css) {
  return getAllRoots().flatMap((root) => [...root.querySelectorAll(css)]);
}

/**
 * Returns the unfinished time-based animations. Excludes Retake's own, whose `playbackRate` is 0.
 * @param {Document | ShadowRoot} root
 */
function getTimedAnimations(root) {
  return root
    .getAnimations()
    .filter(
      ({ timeline, playbackRate, playState }) =>
        timeline instanceof DocumentTimeline && playbackRate !== 0 && playState !== "finished",
    );
}

/**
 * Finishes finite animations, and cancels infinite ones.
 * @param {Document | ShadowRoot} root
 * @returns {boolean} Whether any animation was finished, which the page may react to.
 */
function freezeAnimations(root) {
  let hasFinishedAny = false;
  for (const animation of getTimedAnimations(root)) {
    if (Number.isFinite(animation.effect?.getComputedTiming().endTime)) {
      animation.finish();
      hasFinishedAny = true;
    } else {
      const wasRunning = animation.playState === "running";
      animation.cancel();
      unfreezeCallbacks.set(animation, () => (wasRunning ? animation.play() : animation.pause()));
    }
  }
  return hasFinishedAny;
}

/** The timeout for a first frame that may never be reported. */
const HIDDEN_VIDEO_TIMEOUT_MS = 500;
const FIRST_FRAME_TOLERANCE_S = 0.025;
/** @type {WeakSet<HTMLVideoElement>} */
const awaitedVideos = new WeakSet();

/**
 * Pauses a playing video and shows its first frame.
 * @param {HTMLVideoElement} video
 * @returns {boolean} Whether there is now pending work to wait for.
 */
function freezeVideo(video) {
  if (
    video.readyState < video.HAVE_CURRENT_DATA &&
    video.networkState === video.NETWORK_LOADING &&
    !awaitedVideos.has(video)
  ) {
    awaitedVideos.add(video);
    trackWorkUntilEvent(video, "loadeddata error emptied", FINITE_WORK_TIMEOUT_MS);
    return true;
  }
  const isPlaying = !video.paused || (video.autoplay && video.played.length === 0);
  if (unfreezeCallbacks.has(video) || video.readyState === video.HAVE_NOTHING || !(isPlaying || video.ended))
    return false;
  unfreezeCallbacks.set(video, () => isPlaying && video.play().catch(() => {}));
  video.pause();
  if (video.seekable.length > 0) rewindVideo(video);
  return true;
}

/**
 * The frame is presented some time after the seek completes, and only if `video` is in the viewport.
 * @param {HTMLVideoElement} video
 */
async function rewindVideo(video) {
  const { top, bottom, width } = video.getBoundingClientRect();
  const isInViewport = width > 0 && bottom > 0 && top < innerHeight && video.videoWidth > 0;
  const endWork = beginWork(isInViewport && video.currentTime > 0 ? FINITE_WORK_TIMEOUT_MS : HIDDEN_VIDEO_TIMEOUT_MS);
  const startTime = video.seekable.start(0);
  // A frame that arrives just after the pause is occasionally never presented, so this seeks twice.
  for (const time of [startTime + FIRST_FRAME_TOLERANCE_S / 10, startTime]) {
    const seeked = new native.Promise((resolve) =>
      native.addEventListener.call(video, "seeked", resolve, { once: true }),
    );
    const presented = new native.Promise((resolve) => {
      const pollVideoFrame = () =>
        video.requestVideoFrameCallback((_, { mediaTime }) =>
          mediaTime > startTime + FIRST_FRAME_TOLERANCE_S ? pollVideoFrame() : resolve(0),
        );
      pollVideoFrame();
    });
    if (!unfreezeCallbacks.has(video)) return;
    video.currentTime = time;
    trackWorkUntilEvent(video, "seeked error", FINITE_WORK_TIMEOUT_MS);
    await seeked;
    await presented;
    await waitForRenderedFrame();
    await waitForRenderedFrame();
  }
  endWork();
}

/** Uses an animation, which changes no attribute, so the page does not detect it. */
function hideCaret() {
  let focused = document.activeElement;
  for (let candidate = focused; candidate; candidate = getShadowRoot(candidate)?.activeElement ?? null)
    focused = candidate;
  if (!focused || unfreezeCallbacks.has(focused) || (focused === document.body && !document.body.isContentEditable))
    return;
  const caretAnimation = native.animate.call(focused, { caretColor: ["transparent", "transparent"] }, Infinity);
  caretAnimation.playbackRate = 0;
  unfreezeCallbacks.set(focused, () => caretAnimation.cancel());
}

/**
 * Applies the final value of a finite SVG animation to its target.
 * @param {SVGAnimationElement} animation
 */
function finishSvgAnimation(animation) {
  const getAttribute = (/** @type {string} */ name) => animation.getAttribute(name);
  const target = animation.targetElement;
  const isPersistent =
    getAttribute("fill") === "freeze" ||
    (animation.localName === "set" && !getAttribute("dur") && !getAttribute("end"));
  const beginsAutomatically = /^\s*(?:[-+]?[\d.]|$)|\.(?:begin|end)/.test(getAttribute("begin") ?? "");
  const isInfinite = getAttribute("repeatCount") === "indefinite" || getAttribute("repeatDur") === "indefinite";
  const attributeName = getAttribute("attributeName");
  const finalValue =
    getAttribute("values")
      ?.split(";")
      .findLast((value) => value.trim()) ?? getAttribute("to");
  if (
    unfreezeCallbacks.has(animation) ||
    !target ||
    !attributeName ||
    !finalValue ||
    !isPersistent ||
    !beginsAutomatically ||
    isInfinite
  )
    return;

  const originalValue = target.getAttribute(attributeName);
  const baseValue = getAttribute("additive") === "sum" ? (originalValue ?? "") : "";
  target.setAttribute(
    attributeName,
    animation.localName === "animateTransform"
      ? `${baseValue} ${getAttribute("type") ?? "translate"}(${finalValue})`
      : finalValue.trim(),
  );
  // An animation also overrides style sheets, which an attribute does not.
  const originalStyle = target.style.getPropertyValue(attributeName);
  if (animation.localName !== "animateTransform") target.style.setProperty(attributeName, finalValue);
  unfreezeCallbacks.set(animation, () => {
    if (originalValue === null) target.removeAttribute(attributeName);
    else target.setAttribute(attributeName, originalValue);
    target.style.setProperty(attributeName, originalStyle);
  });
}

/**
 * @param {(Document | ShadowRoot)[]} roots
 * @returns {boolean} Whether the page needs time to react.
 */
function freezeRoots(roots) {
  let needsWait = false;
  hideCaret();
  for (const root of roots) {
    for (const element of root.querySelectorAll("video,animate,animateTransform,set")) {
      if (element instanceof HTMLVideoElement) needsWait = freezeVideo(element) || needsWait;
      else if (element instanceof SVGAnimationElement) finishSvgAnimation(element);
    }
    needsWait = freezeAnimations(root) || needsWait;
  }
  return needsWait;
}

function unfreezeAll() {
  for (const unfreeze of [...unfreezeCallbacks.values()].toReversed()) unfreeze();
  unfreezeCallbacks.clear();
}
