// Light or dark: as the system is, until the reader chooses.

const darkSystem = matchMedia("(prefers-color-scheme: dark)");
/** @type {boolean | undefined} */
let choseDark;

const isDark = () => choseDark ?? darkSystem.matches;

function showTheme() {
  document.documentElement.dataset.theme = isDark() ? "dark" : "light";
}

function switchTheme() {
  choseDark = !isDark();
  showTheme();
}

darkSystem.addEventListener("change", showTheme);
document.getElementById("theme")?.addEventListener("click", switchTheme);
addEventListener("keydown", ({ key, ctrlKey, metaKey, altKey }) => {
  if (key === "t" && !ctrlKey && !metaKey && !altKey) switchTheme();
});
showTheme();
