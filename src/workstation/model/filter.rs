//! Filters the list's items by a fuzzy search query and by status.

use fuzzy_matcher::{FuzzyMatcher, skim::SkimMatcherV2};

use super::item::{Item, ItemStatus};

/// The score of a word found in a title or a cause. It is lower than that of any match in a name.
const TEXT_MATCH_SCORE: i64 = 1;
/// The bonus for a word that equals a name.
const EXACT_NAME_BONUS: i64 = 1000;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum StatusFilter {
    #[default]
    Any,
    Undecided,
    Status(ItemStatus),
}

impl StatusFilter {
    const ALL: [Self; 11] = [
        Self::Any,
        Self::Undecided,
        Self::Status(ItemStatus::Changed),
        Self::Status(ItemStatus::New),
        Self::Status(ItemStatus::Failed),
        Self::Status(ItemStatus::Flaky),
        Self::Status(ItemStatus::AriaChanged),
        Self::Status(ItemStatus::UnusedBaseline),
        Self::Status(ItemStatus::Rejected),
        Self::Status(ItemStatus::Approved),
        Self::Status(ItemStatus::Pass),
    ];

    /// The filters after this one in `ALL`.
    pub(crate) fn iter_following(self) -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().skip_while(move |filter| *filter != self).skip(1)
    }

    pub(crate) fn matches_item(self, item: &Item) -> bool {
        match (self, item.status()) {
            (Self::Any, _) => true,
            (Self::Undecided, _) => item.needs_decision(),
            (Self::Status(ItemStatus::Changed), ItemStatus::Flaky)
            | (Self::Status(ItemStatus::Failed), ItemStatus::Skipped) => true,
            (Self::Status(expected), status) => expected == status,
        }
    }

    pub(crate) fn label(self) -> Option<&'static str> {
        match self {
            Self::Any => None,
            Self::Undecided => Some("undecided"),
            Self::Status(status) => Some(status.symbol_and_label().1),
        }
    }
}

pub(crate) struct Filter {
    pub query: String,
    pub status: StatusFilter,
    matcher: SkimMatcherV2,
}

impl Default for Filter {
    fn default() -> Self {
        Self { query: String::new(), status: StatusFilter::Any, matcher: SkimMatcherV2::default().ignore_case() }
    }
}

impl Filter {
    pub(crate) fn is_searching(&self) -> bool {
        !self.query.trim().is_empty()
    }

    pub(crate) fn is_active(&self) -> bool {
        self.is_searching() || self.status != StatusFilter::Any
    }

    /// The match score of `item`. Higher is better, and the shorter story name breaks a tie.
    /// Almost any short query fuzzy-matches a sentence, so `title` must contain a word as a substring
    /// unless `is_title_fuzzy` is set.
    pub(crate) fn score_item(&self, item: &Item, title: &str, is_title_fuzzy: bool) -> Option<(i64, isize)> {
        if !self.status.matches_item(item) {
            return None;
        }
        if !self.is_searching() {
            return Some((0, 0));
        }
        let names = item.get_names();
        let joined_names = names.join(" ");
        let causes = item.change().into_iter().flat_map(|change| &change.causes).map(|cause| cause.message.as_str());
        let texts = causes.chain([title]);
        let word_scores = self.query.split_whitespace().map(|word| {
            let bonus = if names.iter().any(|name| name.eq_ignore_ascii_case(word)) { EXACT_NAME_BONUS } else { 0 };
            self.matcher.fuzzy_match(&joined_names, word).map(|score| score + bonus).or_else(|| {
                let lowercase_word = word.to_lowercase();
                let substring_score =
                    texts.clone().any(|text| text.to_lowercase().contains(&lowercase_word)).then_some(TEXT_MATCH_SCORE);
                substring_score.or_else(|| is_title_fuzzy.then(|| self.matcher.fuzzy_match(title, word)).flatten())
            })
        });
        Some((word_scores.sum::<Option<i64>>()?, -names[0].len().cast_signed()))
    }

    /// For each of `names`, the indices of the characters that the query matches.
    pub(crate) fn find_match_indices(&self, names: &[String; 3]) -> [Vec<usize>; 3] {
        let joined_names = names.join(" ");
        let matched_indices =
            self.query.split_whitespace().filter_map(|word| self.matcher.fuzzy_indices(&joined_names, word));
        let matched_indices: Vec<_> = matched_indices.flat_map(|(_, indices)| indices).collect();
        let mut offset = 0;
        names.each_ref().map(|name| {
            let span = offset..offset + name.chars().count();
            offset = span.end + 1;
            matched_indices.iter().filter(|index| span.contains(index)).map(|index| index - span.start).collect()
        })
    }
}
