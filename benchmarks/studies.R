# R's side of studies.py: Rscript studies.R DESIGN FILE COLUMN...
# Prints "ready" when the clock starts, and then the seconds, the coefficients and their errors, a line each.

arguments <- commandArgs(trailingOnly = TRUE)
design <- arguments[1]
columns <- arguments[-(1:2)]
values <- readBin(arguments[2], "double", file.size(arguments[2]) / 8)
data <- setNames(as.data.frame(matrix(values, ncol = length(columns))), columns)
terms <- grep("^x", columns, value = TRUE)
model <- function(rest = "") as.formula(paste("y ~", paste(terms, collapse = " + "), rest))

packages <- c(matched = "survival", ordinal = "ordinal", survey = "survey", random = "lme4", absorbed = "fixest")
suppressMessages(library(packages[[design]], character.only = TRUE))
if (design == "ordinal") data$y <- factor(data$y, ordered = TRUE)

fit <- function(data) {
  fitted <- switch(design,
    matched = clogit(model("+ strata(group)"), data, method = "exact"),
    ordinal = clm(model(), data = data),
    survey = svyglm(
      model(), svydesign(id = ~group, strata = ~stratum, weights = ~w, nest = TRUE, data = data), family = quasibinomial()
    ),
    random = glmer(model("+ (1 | group)"), data, binomial, nAGQ = 25),
    absorbed = feglm(model("| group"), data, binomial, vcov = "iid", ssc = ssc(adj = FALSE), nthreads = 0, notes = FALSE)
  )
  estimates <- if (design == "random") fixef(fitted) else coef(fitted)
  list(estimates[terms], sqrt(diag(as.matrix(vcov(fitted))))[terms])
}

invisible(suppressWarnings(fit(data[data$group < 40, ])))
cat("ready\n")
flush(stdout())
seconds <- system.time(result <- fit(data))[["elapsed"]]
for (line in c(seconds, result)) cat(sprintf("%.15g", line), "\n")
