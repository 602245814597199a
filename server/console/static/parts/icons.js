import { svg } from "../lib/dom.js";

const RING = "M14 8A6 6 0 1 1 2 8a6 6 0 0 1 12 0Z";
const PATHS = {
  overview: "M3 13.500V8M8 13.500v-11M13 13.500V6",
  thread: "M2.5 3h11v8H7l-3 2.500V11H2.500V3Z",
  file: "M4 2h5l3 3v9H4V2Zm5 0v3h3",
  good: "M5 7v6.500H2.500V7H5l2.5-4.500C9.5 2.5 9.5 4 9 6.500h4.500l-1.5 7H5",
  bad: "M5 9V2.500H2.500V9H5l2.5 4.500c2 0 2-1.5 1.5-4h4.500L12 2.500H5",
  runs: "M2 4h7M5 8h9M4 12h6",
  inbox: "M2 9l1.7-6h8.600L14 9v4H2V9Zm0 0h3.500l1 1.500h3l1-1.500H14",
  catalog: "M8 2l5.5 3v6L8 14l-5.5-3V5L8 2ZM2.5 5 8 8l5.5-3M8 8v6",
  rules: "M9 2 3.5 9H8l-1 5 5.5-7H8l1-5Z",
  playground: "M4.5 3v10l8-5-8-5Z",
  search: "M11.5 7a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0Zm-1.2 3.3 3.2 3.2",
  replay: "M2.7 8.500a5.3 5.3 0 1 0 1.5-4.200L2.5 6M2.5 2.700V6h3.3",
  fork: "M4.5 2.500v11M11.5 2.500v2c0 3.5-7 2.5-7 6",
  download: "M8 2.500v8M5 7.500l3 3 3-3M3 13.500h10",
  external: "M5 11l6-6M6 5h5v5",
  copy: "M5.5 5.500h8v8h-8v-8Zm-3 5v-8h8",
  close: "M4 4l8 8M12 4l-8 8",
  theme: `${RING}M8 2v12M8 5.500l3-2M8 9l5-3.500M8 12.500l5.5-4`,
  out: "M6.5 2.500H3v11h3.500M7 8h6.500M11 5.5 13.5 8 11 10.5",
  eye: "M1.5 8S4 3.5 8 3.5 14.5 8 14.5 8 12 12.5 8 12.5 1.5 8 1.5 8Zm8 0a1.5 1.5 0 1 1-3 0 1.5 1.5 0 0 1 3 0Z",
  check: `${RING}M5.5 8.200l1.8 1.8 3.2-3.7`,
  cross: `${RING}M6 6l4 4M10 6l-4 4`,
  barred: `${RING}M3.8 3.800l8.4 8.4`,
  pause: `${RING}M6.6 6v4M9.4 6v4`,
  clock: `${RING}M8 5v3l2 1.5`,
  alert: `${RING}M8 5v3.500M8 11v.01`,
};

export function icon(name) {
  const path = svg("path", { d: PATHS[name] });
  return svg("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true" }, path);
}
