// Draws a Job's size over time, as steps in a box of 100 by 100.

import { h } from "./dom.js";
import { counted, span } from "./parts.js";

const NARROWEST_LABELLED = 5; // in percent of the chart's width
const NARROWEST_PRESENT = 7; // the present size stays in sight, however recent it is

/** `sizes` are the turns that give one, oldest first. If the Job has ended, the last of them is its end. */
export function chart(sizes, wanted, hasEnded) {
  const most = Math.max(wanted ?? 0, ...sizes.map(({ pods }) => pods));
  const began = sizes[0].ago;
  const duration = hasEnded ? began - sizes.at(-1).ago : began;
  const steps = stepsOf(sizes, duration, hasEnded);
  const y = (pods) => 100 - (100 * pods) / most;
  const edge = `M0 100${steps.map(({ pods, right }) => `V${y(pods)}H${right}`).join("")}`;
  const level = y(wanted ?? most);
  const description = `Pods over time: ${sizes.map(({ pods }) => pods).join(", ")}`;
  const labelled = steps.filter(({ pods, left, right }) => pods > 0 && right - left > NARROWEST_LABELLED);

  function label({ pods, left }) {
    return h("b", { style: `left:${left}%;top:min(${y(pods)}%, 100% - 22px)` }, pods);
  }

  return h("figure.chart",
    h("p.soft", wanted ? `wants ${counted(wanted, "pod")}` : `at most ${counted(most, "pod")}`),
    h("div",
      h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": description },
        h("line", { x2: 100, y1: level, y2: level }),
        h("path.area", { d: `${edge}V100Z` }),
        h("path.edge", { d: edge })),
      labelled.map(label)),
    h("figcaption.soft",
      h("span", `${span(began)} ago`),
      h("span", hasEnded ? `ended ${span(duration)} later` : "now")));
}

/** Give each size its left and right edge. */
function stepsOf(sizes, duration, hasEnded) {
  const furthest = hasEnded ? 100 : 100 - NARROWEST_PRESENT;
  const lefts = sizes.map(({ ago }, index) => {
    if (!duration) return (furthest * index) / Math.max(1, sizes.length - 1); // all within one second
    return Math.min(furthest, (100 * (sizes[0].ago - ago)) / duration);
  });
  return sizes.map(({ pods }, index) => ({ pods, left: lefts[index], right: lefts[index + 1] ?? 100 }));
}
