// A blocking script, so that the page never flashes in the wrong theme.
document.documentElement.dataset.theme = localStorage.getItem("evoscope-theme") ?? "";
