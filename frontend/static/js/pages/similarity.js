// Similarity space: the player, and as many small multiples in a row as there is room for.
import { one } from "../lib/dom.js";
import { showView } from "../lib/live.js";
import "../lib/player.js";

const PANEL_PIXELS = 200;

const columns = Math.max(1, Math.floor(one("#space").clientWidth / PANEL_PIXELS));
if (columns < 4) showView({ columns });
