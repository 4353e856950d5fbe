// Pauses the page before unload so that Retake can read coverage, which V8 discards with the document. It pauses only
// once: while an earlier navigation is pending, the browser would delay the resume command.

// oxlint-disable-next-line no-debugger
const pauseForCoverage = () => { debugger; };
if (window === top) addEventListener("beforeunload", pauseForCoverage, { once: true });
//# sourceURL=retake-coverage-pause
