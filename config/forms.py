from django.forms.renderers import TemplatesSetting


class Renderer(TemplatesSetting):
    field_template_name = "telecast/parts/field.html"
