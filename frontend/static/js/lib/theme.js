const system = matchMedia("(prefers-color-scheme: dark)");
const announce = () => document.dispatchEvent(new Event("themechange"));
system.addEventListener("change", announce);

export function isDark() {
  const chosen = document.documentElement.dataset.theme;
  return chosen ? chosen === "dark" : system.matches;
}

export function switchTheme() {
  const theme = isDark() ? "light" : "dark";
  document.documentElement.dataset.theme = theme;
  localStorage.setItem("evoscope-theme", theme);
  announce();
}
