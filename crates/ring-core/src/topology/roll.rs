//! Who is in which team.

/// The most members that a team has.
pub(super) const TEAM_SIZE: usize = 8;

/// The positions of a ring, divided among teams.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Roll {
    /// So many, in teams of consecutive ones, of which only the last may be short.
    Consecutive(usize),
    Listed {
        /// One team after another.
        members: Vec<u32>,
        /// Where each team starts among those, and the last one ends.
        starts: Vec<u32>,
        /// The team of each position.
        teams: Vec<u32>,
        sizes: [usize; 3],
    },
}

impl Roll {
    pub fn listed<'a>(lists: impl Iterator<Item = &'a [u32]> + Clone) -> Self {
        let members: Vec<u32> = lists.clone().flatten().copied().collect();
        let (mut starts, mut teams) = (vec![0], vec![0; members.len()]);
        let mut sizes = Vec::from_iter(lists.clone().map(<[_]>::len));
        sizes.sort_unstable();
        for (team, list) in lists.enumerate() {
            starts.push(starts[team] + list.len() as u32);
            list.iter().for_each(|&member| teams[member as usize] = team as u32);
        }
        Self::Listed {
            members,
            starts,
            teams,
            sizes: [0, 1, sizes.len() - 1].map(|index| sizes[index.min(sizes.len() - 1)]),
        }
    }

    pub fn teams(&self) -> usize {
        match self {
            Self::Consecutive(members) => members.div_ceil(TEAM_SIZE),
            Self::Listed { starts, .. } => starts.len() - 1,
        }
    }

    pub fn size(&self, team: usize) -> usize {
        match self {
            Self::Consecutive(members) => TEAM_SIZE.min(members - team * TEAM_SIZE),
            Self::Listed { starts, .. } => (starts[team + 1] - starts[team]) as usize,
        }
    }

    /// Those of the two smallest teams, and of the largest.
    pub fn sizes(&self) -> [usize; 3] {
        match *self {
            Self::Consecutive(_) => [self.size(self.teams() - 1), TEAM_SIZE, TEAM_SIZE],
            Self::Listed { sizes, .. } => sizes,
        }
    }

    /// The position that has a place in a team.
    pub fn member(&self, team: usize, place: usize) -> usize {
        match self {
            Self::Consecutive(_) => team * TEAM_SIZE + place,
            Self::Listed { members, starts, .. } => members[starts[team] as usize + place] as usize,
        }
    }

    /// A position's team, and its place there.
    pub fn find(&self, position: usize) -> (usize, usize) {
        let team = match self {
            Self::Consecutive(_) => position / TEAM_SIZE,
            Self::Listed { teams, .. } => teams[position] as usize,
        };
        (team, (0..).take_while(|&place| self.member(team, place) != position).count())
    }
}
