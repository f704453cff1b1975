from broadcasts.features.overview import figures, periods


def overview_of(bot, since=None, until=None):
    return figures.of([bot], periods.chosen(since, until, periods.today_of([bot])))


def audience_of(bot, since=None, until=None):
    return overview_of(bot, since, until).audience
