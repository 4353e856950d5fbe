// The page's clock. It starts at `frozenTime` and runs in real time, and settling may advance it.

const pageClock = {
  /** How far the page's date was ahead of the browser's when this document was created. */
  offsetMs: 0,
  /** How far settling has advanced the clock since then. */
  skippedMs: 0,
};

/** Returns the page's `performance.now()`. */
function getPageTime() {
  return native.performanceNow() + pageClock.skippedMs;
}

function installDate() {
  const RealDate = Date;
  const realNow = Date.now;
  const getPageDateNow = () => Math.floor(realNow() + pageClock.offsetMs + pageClock.skippedMs);
  replaceMethods(RealDate, "now", getPageDateNow);
  window.Date = RealDate.prototype.constructor = new Proxy(RealDate, {
    apply: () => new RealDate(getPageDateNow()).toString(),
    construct: (target, args, newTarget) =>
      Reflect.construct(target, args.length > 0 ? args : [getPageDateNow()], newTarget),
  });

  const formatPrototype = Intl.DateTimeFormat.prototype;
  replaceMethods(formatPrototype, "formatToParts", (original, self, [date = getPageDateNow()]) =>
    original.call(self, date),
  );
  wrapAccessor(formatPrototype, "format", {
    convertGet:
      (format) =>
      (date = getPageDateNow()) =>
        format(date),
  });

  // Cookies expire by the browser's clock, so an expiry date computed from the page's clock may be in the past.
  const toRealDate = (/** @type {string} */ date) => {
    const time = RealDate.parse(date);
    return time > getPageDateNow()
      ? new RealDate(time - pageClock.offsetMs).toUTCString()
      : new RealDate(0).toUTCString();
  };
  wrapAccessor(Document.prototype, "cookie", {
    convertSet: (cookie) =>
      `${cookie}`.replace(/(;\s*expires=)([^;]+)/i, (match, key, date) =>
        isNaN(RealDate.parse(date)) ? match : key + toRealDate(date),
      ),
  });

  const temporal = /** @type {any} */ (window).Temporal;
  const getInstant = () => temporal.Instant.fromEpochMilliseconds(getPageDateNow());
  replaceMethods(temporal?.Now, "instant", getInstant);
  for (const typeName of ["ZonedDateTime", "PlainDateTime", "PlainDate", "PlainTime"]) {
    replaceMethods(
      temporal?.Now,
      `${typeName[0].toLowerCase()}${typeName.slice(1)}ISO`,
      (_original, _self, [timeZone = "UTC"]) => {
        const zoned = getInstant().toZonedDateTimeISO(timeZone);
        return zoned[`to${typeName}`]?.() ?? zoned;
      },
    );
  }
}

/** Libraries compare these timestamps with each other, so all are shifted together. */
function installElapsedTime() {
  const createTimeShifter = (/** @type {number} */ sign) => (/** @type {unknown} */ time) =>
    typeof time === "number" ? time + sign * pageClock.skippedMs : time;
  replaceMethods(Performance.prototype, "now", getPageTime);
  wrapAccessor(Performance.prototype, "timeOrigin", { convertGet: (time) => time + pageClock.offsetMs });
  wrapAccessor(Event.prototype, "timeStamp", { convertGet: createTimeShifter(1) });
  wrapAccessor(AnimationTimeline.prototype, "currentTime", { convertGet: createTimeShifter(1) });
  wrapAccessor(Animation.prototype, "startTime", {
    convertGet: createTimeShifter(1),
    convertSet: createTimeShifter(-1),
  });
}
