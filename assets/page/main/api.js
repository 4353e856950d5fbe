// Installs the main-world patches, and exposes the functions that Retake calls.

const retakeApi = {
  /**
   * @param {number} clockOffsetMs
   * @param {boolean} rendersFullPage
   */
  configurePage(clockOffsetMs, rendersFullPage) {
    pageClock.offsetMs = clockOffsetMs;
    if (rendersFullPage && window === window.top) installViewportScrolling();
  },

  getRealTime: Date.now,

  runSettleIteration,

  /** Freezes what can be frozen in a page whose settle timeout has elapsed. */
  freezePage() {
    freezeRoots(getAllRoots());
  },

  /**
   * Unfreezes the page after a screenshot, and returns its activity during the screenshot.
   * @param {CaptureArea | null} captureArea
   */
  unfreezePage(captureArea) {
    const hasChanged = takeChangeFlag();
    if (hasChanged) settleState?.recordProgress();
    const hasActivity =
      hasChanged ||
      hasPendingWork() ||
      Boolean(settleState?.hasScheduledWork) ||
      getTimedAnimations(document).length > 0;
    const isUnstable = settleState?.isBudgetExhausted
      ? hasVisibleUnstableNode(settleState.unstableNodes, captureArea)
      : false;
    stopObservingChanges();
    unfreezeAll();
    return {
      hasChanged: hasActivity && settleState?.isBudgetExhausted === false,
      isUnstable,
      hasPeriodicTimer: hasOneSecondInterval,
    };
  },

  suppressResizeEvents,
  hasLoadingIndicator,
  waitForStorybook,
  observesScrollPosition,
};

installDate();
installElapsedTime();
installTimers();
installWorkTracking();
installFeatureTracking();
installShadowRootTracking();
installResizeFilter();
Object.defineProperty(window, Symbol.for("retake"), { value: retakeApi });
