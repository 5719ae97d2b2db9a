// The time axis of the charts and of the timeline.

const TICK_SECONDS = [0.1, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200];

class TimeAxis {
  constructor(from, to) {
    this.from = from;
    this.to = to;
    this.span = to - from || 1;
  }

  // Returns how far along the axis a time is, from 0 to 1.
  share(time) {
    return (time - this.from) / this.span;
  }

  // Returns the round times whose labels fit side by side in so many pixels.
  ticks(width) {
    const hasLongLabels = this.to > DAY && this.span < 2 * HOUR;
    const labelWidth = hasLongLabels ? 100 : 70;
    const leastStep = (this.span * labelWidth) / Math.max(labelWidth, width);
    const wholeDays = Math.ceil(leastStep / DAY) * DAY;
    const step = TICK_SECONDS.find((each) => each >= leastStep) ?? wholeDays;
    const times = [];
    for (let count = Math.ceil(this.from / step); count * step <= this.to; count += 1) {
      times.push(count * step);
    }
    return times;
  }
}
