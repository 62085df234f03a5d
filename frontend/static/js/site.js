// What every page has: charts, live regions, declarative API calls, drafts and the theme switch.
import "./lib/actions.js";
import "./lib/chart.js";
import "./lib/sharing.js";
import { one } from "./lib/dom.js";
import { keepForms } from "./lib/drafts.js";
import { follow } from "./lib/following.js";
import { switchTheme } from "./lib/theme.js";

one("#theme-switch").addEventListener("click", switchTheme);
// By then the page's own script has run, and hears of what is put back.
document.addEventListener("DOMContentLoaded", keepForms);
follow();
